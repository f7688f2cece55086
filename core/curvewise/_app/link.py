"""An example's analysis as the query of a link. A user's own data never goes into one."""

import json
from collections.abc import Mapping
from typing import Any

from curvewise._analysis.model import as_model
from curvewise._analysis.trial import VALIDATION
from curvewise._app.lineup import Lineup
from curvewise._app.workspace import Source, Workspace
from curvewise._contract.errors import CurvewiseError
from curvewise._data.examples import catalogue_entry

# Far more than anyone compares, and few enough that a link cannot tie up the server.
MOST_MODELS = 60


def to_query(work: Workspace) -> dict[str, str]:
    lineup = work.lineup
    validation = {name: value for name, value in work.validation.items() if value != VALIDATION[name]}
    choices = {
        "keywords": work.spec.changed() | validation,
        "only": not lineup.has_defaults,
        "added": [str(model) for model in lineup.added],
        "removed": [str(model) for model in lineup.removed],
        "chosen": lineup.chosen and str(lineup.chosen),
        "log": work.log_axes,
    }
    given = {name: value for name, value in choices.items() if value}
    return {"example": work.source.name, "choices": json.dumps(given, separators=(",", ":"), default=str)}


def from_query(query: Mapping[str, str]) -> Workspace:
    name = catalogue_entry(query["example"]).name
    try:
        return _workspace(name, json.loads(query.get("choices", "{}")))
    except CurvewiseError as refusal:
        cause = str(refusal)
    except (ValueError, TypeError, AttributeError, RecursionError):
        cause = "It may have been cut short."
    return Workspace(Source(name), notes=[f"The link's choices cannot be used, so this is the plain example. {cause}"])


def _workspace(name: str, choices: dict[str, Any]) -> Workspace:
    added, removed = ([as_model(each) for each in choices.get(part, [])] for part in ("added", "removed"))
    if len(added) > MOST_MODELS:
        raise CurvewiseError(f"It names {len(added):,} models, and the limit is {MOST_MODELS}.")
    chosen = as_model(choices["chosen"]) if "chosen" in choices else None
    log_axes = {column: bool(is_log) for column, is_log in choices.get("log", {}).items()}
    lineup = Lineup(not choices.get("only"), added, removed, chosen)
    work = Workspace(Source(name), dict(choices.get("keywords", {})), lineup=lineup, log_axes=log_axes)
    work.read()
    work.bench()  # refuses now, while there is a plain example to fall back on
    return work
