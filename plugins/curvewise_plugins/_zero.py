"""Whether a model that measures x from zero is worth a place in a default comparison."""

from curvewise import plugin

# Over a smaller ratio, as among calendar years, such a curve is a straight line, and "twice the x" means nothing.
NARROW = 1.1


def is_far_from_zero(data: plugin.Data) -> bool:
    low, high = data.x_range
    return not data.x_is_date and high < NARROW * low
