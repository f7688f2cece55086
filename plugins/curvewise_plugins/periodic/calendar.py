"""Cycles of the calendar and the clock, in the words that people use for them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from curvewise import plugin

# A searched period within this share of a named one is called by its name, if the two stay in step (see `named`).
NEAR = 0.02
# Over all the rows, they may drift apart by this share of a cycle.
MOST_DRIFT = 1 / 8


@dataclass(frozen=True)
class Named:
    adjective: str
    days: float
    unit: str
    unit_days: float
    """The unit that its period is quoted in, and that unit's length."""
    time_format: str
    """For the axis of the folded cycle."""

    @property
    def phrase(self) -> str:
        return f"{'an' if self.adjective == 'hourly' else 'a'} {self.adjective} cycle"

    def is_coarse(self, fit: plugin.GroupFit) -> bool:
        """Whether each row stands for a whole month of a yearly cycle, or a whole day of a weekly one."""
        least = {"yearly": 27, "weekly": 0.9}.get(self.adjective, np.inf)
        return bool(np.diff(fit.distinct_x).min() > least)

    def roughly(self, date: datetime) -> str:
        return f"in {date:%B}" if self.adjective == "yearly" else self.when(date)

    def when(self, date: datetime) -> str:
        """Such as "in mid-May", "on Saturdays" or "around 14:00"."""
        if self.adjective == "yearly":
            return f"in {('early ', 'mid-', 'late ')[min((date.day - 1) // 10, 2)]}{date:%B}"
        if self.adjective == "monthly":
            return f"around day {date.day} of the month"
        if self.adjective == "weekly":
            return f"on {date:%A}s"
        if self.adjective == "hourly":
            return f"around {date.minute} minutes past the hour"
        later = date + timedelta(minutes=15)
        return f"around {later:%H}:{later.minute // 30 * 30:02d}"

    def beginning(self, date: datetime) -> datetime:
        """The start of the year, month, week, day or hour that holds this date."""
        hour = date.replace(minute=0, second=0, microsecond=0)
        day = hour.replace(hour=0)
        starts = {"yearly": day.replace(month=1, day=1), "monthly": day.replace(day=1), "daily": day, "hourly": hour}
        return starts.get(self.adjective, day - timedelta(days=day.weekday()))


YEARLY = Named("yearly", 365.2425, "days", 1, "%b")
CYCLES = (
    YEARLY,
    Named("monthly", YEARLY.days / 12, "days", 1, "%d"),
    Named("weekly", 7, "days", 1, "%a"),
    Named("daily", 1, "hours", 1 / 24, "%H:%M"),
    Named("hourly", 1 / 24, "minutes", 1 / 1440, ":%M"),
)


def named(fit: plugin.GroupFit) -> Named | None:
    """The calendar's cycle that the fitted one keeps in step with, if x is a date."""
    if not fit.data.x_is_date:
        return None
    period, (low, high) = fit.quantity("period"), fit.x_range
    for each in CYCLES:
        off = abs(period.value / each.days - 1)
        in_step = off <= NEAR and off * (high - low) / each.days <= MOST_DRIFT
        if in_step or (off <= 2 * NEAR and period.is_bounded and period.low <= each.days <= period.high):
            return each
    return None
