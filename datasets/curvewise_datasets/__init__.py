"""Small example datasets, each with the question that it answers and the columns that it opens with."""

from curvewise_datasets._catalogue import CATALOGUE
from curvewise_datasets._example import Example

__all__ = ["CATALOGUE", "Example"]
