"""The two ways that Curvewise says no."""

import difflib
from collections.abc import Iterable


class CurvewiseError(Exception):
    """A refusal. Its message names the cause and the remedy."""


class NotApplicable(CurvewiseError):
    """This model does not suit this data. A comparison shows the reason and carries on."""


def unknown(kind: str, name: object, known: Iterable[object]) -> CurvewiseError:
    """The refusal for a mistyped name, with the nearest real ones."""
    by_spelling = {str(each).casefold(): str(each) for each in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_spelling, n=3, cutoff=0.5)
    if nearest:
        advice = f"Did you mean {' or '.join(repr(by_spelling[each]) for each in nearest)}?"
    elif by_spelling:
        listed = ", ".join(map(repr, list(by_spelling.values())[:20]))
        advice = f"Choose from {listed}{' and more' if len(by_spelling) > 20 else ''}."
    else:
        advice = "There are none."
    return CurvewiseError(f"There is no {kind} {name!r}. {advice}")
