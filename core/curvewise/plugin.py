"""Everything that a model family needs. See docs/plugin-reference.md."""

from curvewise._analysis.view import GroupFit
from curvewise._contract.curve import Coefficient, Curve, Profile, Quantity, Response
from curvewise._contract.data import Array, Data, Rows
from curvewise._contract.errors import CurvewiseError, NotApplicable
from curvewise._contract.estimate import Estimate, Estimates
from curvewise._contract.hooks import CAPABILITIES, Family, hookimpl
from curvewise._contract.marks import HorizontalLine, Line, Mark, Panel, Point, VerticalLine
from curvewise._contract.options import Option
from curvewise._data.words import Aside, Doubt, Words, listed
from curvewise._numerics.baselines import constant, line
from curvewise._numerics.design import Basis, Searched, columns
from curvewise._numerics.domain import require_positive_x
from curvewise._numerics.formula import Formula
from curvewise._numerics.linear import least_squares, weighted_sum
from curvewise._numerics.links import LINKS, on_scale
from curvewise._numerics.misfit import best_by_bic, lack_of_fit
from curvewise._numerics.nonlinear.fit import nonlinear_least_squares
from curvewise._numerics.nonlinear.fitted import NonlinearFit
from curvewise._numerics.quantiles import x_quantiles
from curvewise._numerics.reml import Tuning
from curvewise._numerics.smooth import FittedSmooth, penalised_smooth
from curvewise._numerics.splines import Smooth, b_splines, control_points, smooth_term, spline_basis
from curvewise._numerics.summary import all_rows, real_rows, sharpened, summarise
from curvewise._numerics.triangle import Solution, Triangle

__all__ = [
    "CAPABILITIES",
    "LINKS",
    "Array",
    "Aside",
    "Basis",
    "Coefficient",
    "Curve",
    "CurvewiseError",
    "Data",
    "Doubt",
    "Estimate",
    "Estimates",
    "Family",
    "FittedSmooth",
    "Formula",
    "GroupFit",
    "HorizontalLine",
    "Line",
    "Mark",
    "NonlinearFit",
    "NotApplicable",
    "Option",
    "Panel",
    "Point",
    "Profile",
    "Quantity",
    "Response",
    "Rows",
    "Searched",
    "Smooth",
    "Solution",
    "Triangle",
    "Tuning",
    "VerticalLine",
    "Words",
    "all_rows",
    "b_splines",
    "best_by_bic",
    "columns",
    "constant",
    "control_points",
    "hookimpl",
    "lack_of_fit",
    "least_squares",
    "line",
    "listed",
    "nonlinear_least_squares",
    "on_scale",
    "penalised_smooth",
    "real_rows",
    "require_positive_x",
    "sharpened",
    "smooth_term",
    "spline_basis",
    "summarise",
    "weighted_sum",
    "x_quantiles",
]
