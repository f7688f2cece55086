"""Which model to trust, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from curvewise._analysis.trial import Arena, Trial
from curvewise._analysis.verdict import notes, wording
from curvewise._analysis.verdict.direction import Direction
from curvewise._analysis.verdict.ruling import Shape, rule


@dataclass(frozen=True)
class Verdict:
    """Plain data, so that it can be saved and printed as JSON. Models are named by their labels."""

    shape: Shape
    direction: Direction
    headline: str
    """One short sentence, fit for a slide's title."""
    reason: str
    recommended: str | None = None
    shortlist: tuple[str, ...] = ()
    """The models that the data cannot rule out, best first."""
    best_formula: str | None = None
    """When a smoother is recommended, the best model that has a formula."""
    disagreement: tuple[float, float] | None = None
    """The stretch of x (in days, for dates) over which the shortlist disagrees most."""
    notes: tuple[str, ...] = ()
    """Further sentences: what the formula costs, where the models disagree, and any caveat."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """Each scored model's distance behind the best."""
    grounds: str = ""
    """The reason, without what the headline and the recommended model's own sentences already say."""
    named_row: str | None = None
    """The words with which the reason and the notes name a wild row or unit, so that a report can leave them out."""

    @property
    def reading(self) -> str:
        """The part of the reason that gives the recommended model's main finding, if any."""
        return self.reason.rpartition(self.grounds)[2].strip() if self.grounds else ""


def judge(arena: Arena, trials: Mapping[str, Trial]) -> Verdict:
    ruling = rule(arena.sample, trials)
    disagreement = notes.disagreement(ruling)
    reason, grounds = wording.reason(ruling)
    return Verdict(
        ruling.shape,
        ruling.course.direction,
        wording.headline(ruling),
        reason,
        ruling.recommended,
        ruling.shortlist,
        ruling.best_formula,
        disagreement.stretch if disagreement else None,
        tuple(notes.notes(ruling, disagreement, arena)),
        ruling.scores,
        grounds,
        wording.row_name(ruling) or None,
    )
