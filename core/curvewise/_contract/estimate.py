"""A number with its uncertainty."""

from dataclasses import dataclass

import numpy as np

from curvewise._contract.data import Array


@dataclass(frozen=True)
class Estimate:
    """A value and its interval. What is unknown is NaN, and an end that the data leave open is infinite."""

    value: float
    std_error: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.low) and np.isfinite(self.high))

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def __mul__(self, factor: float) -> "Estimate":
        low, high = (self.low, self.high) if factor >= 0 else (self.high, self.low)
        return Estimate(self.value * factor, self.std_error * abs(factor), low * factor, high * factor, self.p_value)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Several estimates, as columns."""

    value: Array
    std_error: Array
    low: Array
    high: Array
    p_value: Array

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, index: int) -> Estimate:
        columns = (self.value, self.std_error, self.low, self.high, self.p_value)
        return Estimate(*(float(column[index]) for column in columns))
