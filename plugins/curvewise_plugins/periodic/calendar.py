"""Cycles of the calendar and the clock, in the words that people use for them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from curvewise import plugin

# A searched period within this share of a named one is called by its name, if the two stay in step (see `named`).
NEAR = 0.02
# Over all the rows, they may drift apart by this share of a cycle.
MOST_DRIFT = 1 / 8


@dataclass(frozen=True)
class Named:
    adjective: str
    days: float
    time_format: str
    """For the axis of the folded cycle."""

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


YEARLY = Named("yearly", 365.2425, "%b")
CYCLES = (
    YEARLY,
    Named("monthly", YEARLY.days / 12, "%d"),
    Named("weekly", 7, "%a"),
    Named("daily", 1, "%H:%M"),
    Named("hourly", 1 / 24, ":%M"),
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
