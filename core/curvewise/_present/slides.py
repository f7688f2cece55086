"""The slides, laid out once in pixels of a 1280×720 screen. The HTML and PowerPoint exports only draw them."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from unicodedata import east_asian_width

from curvewise._data.words import count
from curvewise._present import charts, method, tables
from curvewise._present.charts.axes import shortened
from curvewise._present.report import Report
from curvewise._present.sentences import MOST_GROUPS_IN_BRIEF, describe_rows
from curvewise._present.theme import SLIDE, SLIDE_PANELS


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int


KICKER, TITLE = Box(56, 26, 1168, 26), Box(56, 52, 1168, 84)
BODY, FOOT = Box(56, 140, 1168, 510), Box(56, 656, 1100, 56)
CHART, ASIDE = Box(52, 134, 786, 514), Box(866, 148, 362, 500)
LEFT, RIGHT = Box(56, 144, 570, 510), Box(664, 144, 560, 510)

# Type sizes, from the one wanted down to the least that a room can read.
TITLE_SIZES, TEXT_SIZES, TABLE_SIZES, FOOT_SIZES = range(36, 19, -2), range(28, 21, -1), range(24, 15, -1), (16, 14, 12)
PAGED_SIZE, MOST_CELL_LETTERS = 24, 36
# Arial's average letter, a line, the gap between points and a table's row, in units of the type size.
LETTER, BOLD_LETTER, LINE, GAP, ROW = 0.5, 0.55, 1.25, 0.7, 1.9
MOST_POINTS, MOST_TABLE_ROWS, MOST_GROUPS_OVERLAID = 4, 12, 4


class Point(NamedTuple):
    text: str
    lead: str = ""
    """A few words in bold, before the text."""


@dataclass(frozen=True)
class Text:
    box: Box
    points: Sequence[Point]
    size: int


@dataclass(frozen=True)
class Grid:
    box: Box
    table: tables.Table
    size: int
    shares: Sequence[float]
    """Each column's share of the width."""


@dataclass(frozen=True)
class Picture:
    box: Box
    spec: charts.Spec


@dataclass(frozen=True)
class Slide:
    kicker: str
    title: str
    text: Text | None = None
    picture: Picture | None = None
    grid: Grid | None = None
    foot: str = ""
    notes: Sequence[str] = ()
    """For the speaker."""

    @property
    def title_size(self) -> int:
        """One line if a slightly smaller size allows it, and otherwise two."""
        title, one_line = [Point("", self.title)], TITLE._replace(height=TITLE.height // 2)
        return _size(title, one_line, TITLE_SIZES[:4], 1.1) or _size(title, TITLE, TITLE_SIZES[2:], 1.1) or 18

    @property
    def foot_size(self) -> int:
        return _size([Point(self.foot)], FOOT, FOOT_SIZES) or FOOT_SIZES[-1]


def slides(report: Report) -> list[Slide]:
    return [
        _question(report),
        _shape(report),
        *_contenders(report),
        *_meaning(report),
        *_caveats(report),
        *_method(report),
    ]


def _question(report: Report) -> Slide:
    sample = report.comparison.sample
    spec = charts.data_chart(report.fit, report.axes, SLIDE, size=CHART[2:], rows=report.rows)
    used, *left_out = describe_rows(sample)
    points = [Point(each) for each in (used, method.extent(sample), *left_out)]
    foot = " ".join([charts.caption(spec), report.disclosure])
    return Slide(
        "The question", report.heading, _fitted(points, ASIDE), Picture(CHART, spec), None, foot, report.method["Rows"]
    )


def _shape(report: Report) -> Slide:
    verdict, spec = report.verdict, report.chart(SLIDE, size=CHART[2:])
    points = [Point("", each) if len(report.findings) == 1 else Point(each) for each in report.findings]
    if verdict.shape == "unclear" and not report.takeaway:  # the doubt matters more than any one model's reading
        points = [Point("", report.verdict.grounds), *map(Point, [*report.departure, *report.findings])]
    else:
        points += map(Point, report.departure or [report.verdict.grounds])
    foot = f"Model: {report.label}. {charts.caption(spec)}"
    notes = [verdict.reason, *verdict.notes, *report.explanation.main]
    return Slide(
        "The shape", verdict.headline.removesuffix("."), _fitted(points, ASIDE), Picture(CHART, spec), None, foot, notes
    )


def _contenders(report: Report) -> Iterator[Slide]:
    comparison, labels, verdict = report.comparison, report.labels, report.verdict
    if len(labels) < 2:
        return
    columns = len(labels) if len(labels) <= 4 else min(-(-len(labels) // 2), 4)
    down = -(-len(labels) // columns)
    theme = SLIDE_PANELS if down == 1 else replace(SLIDE_PANELS, font_size=17 - down)
    legend = 40 * (comparison.sample.spec.group is not None)
    panel = ((BODY.width - 70) // columns - 28, (BODY.height - 60 - legend) // down - (80 if down == 1 else 92))
    spec = report.side_by_side(theme, panel=panel, columns=columns, marks=False)
    winner = f"{verdict.recommended} is recommended" if verdict.recommended else "none is recommended"
    title = f"Of {count(len(comparison.fits), 'model')} fitted, {winner}"
    yield Slide("The contenders", title, None, Picture(BODY, spec), None, charts.caption(spec), [verdict.reason])

    if len(comparison.sample.groups) > MOST_GROUPS_OVERLAID:
        return
    spec = report.overlay(SLIDE, size=CHART[2:], disagreement=True)
    has_errors, header = comparison.arena.folds is not None, report.ranking.header
    wanted = [at for at, name in enumerate(header) if name in ("Model", "Score") or (name == "Error" and has_errors)]
    table = report.ranking.only(wanted, lambda row: row[0] in labels)
    foot = charts.caption(spec) + " Error is the typical miss on unseen rows." * has_errors
    foot += " Score weighs fit against complexity. Lower is better." * ("Score" in header)
    title = "Where the models agree, and where they part"
    yield Slide("The contenders", title, None, Picture(CHART, spec), _grid(table, ASIDE), foot.strip(), verdict.notes)


def _meaning(report: Report) -> Iterator[Slide]:
    fit, said, title = report.fit, report.explanation, f"What the model says: {report.label}"
    table = tables.predicted(fit, report.predictions)
    grid = _grid(table, RIGHT) if len(table.rows) <= MOST_TABLE_ROWS else None
    box = LEFT if grid else BODY
    equation = fit.equation
    foot = str(equation) if equation and len(equation) < 200 and "\n" not in equation else ""
    points = [Point(each) for each in (*said.main, *said.details)][: max(MOST_POINTS, len(said.main))]
    if len(fit.groups) > MOST_GROUPS_IN_BRIEF:
        foot = f"The first few of {len(fit.groups)} groups. The report and the speaker's notes describe them all."
    notes = [*said.main, *said.details, *said.covariates, *said.method, *(equation or "").splitlines()]
    yield Slide("The meaning", title, _fitted(points, box), None, grid, foot, notes)
    for text in _paged([Point(each) for each in said.covariates[: 3 * MOST_POINTS]]):
        yield Slide("The meaning", "The other columns that were held fixed", text)


def _caveats(report: Report) -> Iterator[Slide]:
    points = [Point(each) for each in (*report.departure, *report.comparison.notes, *report.limits)]
    points += [Point(check.finding, f"{check.title}.") for check in report.warnings]
    points += [Point(each) for each in report.verdict.notes]
    notes = [f"{check.title}: {check.advice}" for check in report.warnings]
    for text in _paged(points):
        yield Slide("The caveats", "What to keep in mind", text, foot=report.method["Checks"][0], notes=notes)


def _method(report: Report) -> Iterator[Slide]:
    sample = report.comparison.sample
    credit = method.source(sample)
    topics = {topic: [each for each in said if each not in credit] for topic, said in report.method.items()}
    points = [Point(" ".join(said), f"{topic}.") for topic, said in topics.items() if topic != "Checks"]
    for text in _paged(points):
        yield Slide("The method", "How this was worked out", text, foot=textwrap.shorten(" ".join(credit), 500))


def _height(points: Sequence[Point], width: int, size: int, line: float = LINE) -> float:
    lines = 0
    for text, lead in points:
        letters = int(width / (size * (LETTER if text else BOLD_LETTER)))
        # Chinese and Japanese characters are twice as wide, and a line may break after any of them.
        spelled = "".join("x " if east_asian_width(each) in ("W", "F") else each for each in f"{lead} {text}".strip())
        lines += len(textwrap.wrap(spelled, letters))
    return size * (lines * line + (len(points) - 1) * GAP)


def _size(points: Sequence[Point], box: Box, sizes: Sequence[int], line: float = LINE) -> int | None:
    """The largest size at which the points fit the box."""
    return next((size for size in sizes if _height(points, box.width, size, line) <= box.height), None)


def _fitted(points: Sequence[Point], box: Box) -> Text:
    """As many of the first points as can be read. One that is too long by itself is set smaller."""
    kept = next((n for n in range(len(points), 0, -1) if _size(points[:n], box, TEXT_SIZES)), 1)
    return Text(box, points[:kept], _size(points[:kept], box, range(TEXT_SIZES[0], 9, -1)) or 10)


def _paged(points: Sequence[Point]) -> Iterator[Text]:
    """All the points, spread evenly over as many slides as they need."""
    while points:
        whole = _height(points, BODY.width, PAGED_SIZE)
        share = whole / math.ceil(whole / BODY.height)
        taken = next(n for n in range(1, len(points) + 1) if _height(points[:n], BODY.width, PAGED_SIZE) >= share)
        text = _fitted(points[:taken], BODY)
        points = points[len(text.points) :]
        yield text


def _grid(table: tables.Table, box: Box) -> Grid:
    """A header may wrap, and so may names if room is short, but never a number."""
    header, *rows = ([shortened(cell, MOST_CELL_LETTERS) for cell in row] for row in (table.header, *table.rows))
    table = replace(table, header=header, rows=rows)
    needs = [
        2 + max(len(name) // 2, *(len(word) + 1 for word in name.split()), *(len(row[at]) for row in rows))
        for at, name in enumerate(header)
    ]
    fits = (
        size
        for size in TABLE_SIZES
        if size * LETTER * sum(needs) <= box.width and size * ROW * (len(table.rows) + 2) <= box.height
    )
    size, names = next(fits, TABLE_SIZES[-1]), table.text_columns
    if sum(needs) > (room := box.width / (size * LETTER)):
        numbers = [need + 1 for need in needs[names:]]
        left = max(room - sum(numbers), room / 3)
        needs = [math.ceil(need * left / sum(needs[:names])) for need in needs[:names]] + numbers
    return Grid(box, table, size, [need / sum(needs) for need in needs])
