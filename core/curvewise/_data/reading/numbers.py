"""Numbers as people write them: either decimal mark, thousands separators, signs, currencies and units."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from curvewise._data.reading.cells import STORED, Counts, Distinct, Mask, mask, matches, narrowed
from curvewise._data.reading.options import Ambiguous
from curvewise._data.reading.units import CURRENCY, UNIT

OTHER_MARK = {".": ",", ",": "."}
_SPACES = " \xa0\u2009\u202f"
_GAPS = f"{_SPACES}'’"
_SIGN = f"[-+−–]?[{_SPACES}]?"
_DRESSED = (
    rf"^'?(?P<open>\(?)(?P<sign>{_SIGN})(?P<before>{CURRENCY}|%|)[{_SPACES}]*(?P<inner_sign>{_SIGN}|\()"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_GAPS}]*\d)?(?:[eE][-+]?\d+)?)[{_SPACES}]*(?P<after>{UNIT}|)(?P<close>[)-]?)$"
)
# A few cells in the other style are slips of the finger, and do not outvote the rest.
_MAJORITY = 10
# A failed cast is slow, so a few cells are tried before the whole column.
_PROBE_ROWS = 200


def _written_with(mark: str) -> str:
    """The pattern of a number with this decimal mark. Thousands go in threes, or as in India: 12,34,567."""
    other = OTHER_MARK[mark]
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{other}]\d{{3}})+|(?:[{_GAPS}]\d{{3}})+)"
    if mark == ".":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"
    return rf"[-+]?(?:(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:e[-+]?\d+)?|(?:{grouped})(?:[{mark}]\d+)?|inf|infinity)"


def plain_numbers(column: pa.Array) -> NDArray[np.float64] | None:
    """The column's values if every cell is blank or a number as a program writes it."""
    try:
        for part in (column[:_PROBE_ROWS], column):
            values = pc.if_else(pc.equal(part, ""), None, part).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return np.array(values, dtype=float)


def decimal_points(column: pa.Array) -> int | None:
    """How many plain numbers prove that the point is a decimal mark (1.234 does not); None if none has a point."""
    pointed = int(mask(pc.match_substring(column, ".")).sum())
    if not pointed:
        return None
    doubtful = r"[-+]?[1-9]\d{0,2}\.\d{3}"
    return pointed - int(matches(column, doubtful).sum())


@dataclass(frozen=True)
class Numbers:
    """Distinct cells read as numbers, but for the choice between 1.234 and 1,234."""

    values: dict[str, NDArray[np.float64]]  # by decimal mark; NaN where the cell cannot be read with that mark
    found: Mask
    open_marks: dict[str, Mask]  # by the mark that they hold, the cells that have two readings
    votes: Counter[str]  # by decimal mark, the rows that can only be read with it
    unit: str

    def read(self, decimal: str) -> NDArray[np.float64]:
        """A cell with only one reading gets it, whichever mark is asked for."""
        preferred = self.values[decimal]
        return np.where(np.isnan(preferred), self.values[OTHER_MARK[decimal]], preferred)


def find_numbers(cells: Distinct) -> Numbers:
    stored = mask(pc.starts_with(cells.text, STORED))
    text = pc.utf8_ltrim(narrowed(cells.text), STORED)
    if stored.any():
        text, stored = _percents_as_stored(text, stored)
    readable = {mark: matches(text, _written_with(mark)) for mark in ".,"}
    dressed = ~(readable["."] | readable[","]) & mask(pc.match_substring_regex(text, r"\d"))
    unit = ""
    if dressed.any():
        text, unit = _undress(text, dressed, cells.counts, bare_rows=cells.rows(readable["."] | readable[","]))
        readable = {mark: matches(text, _written_with(mark)) for mark in ".,"}
    readable[","] &= ~stored
    either = readable["."] & readable[","]
    return Numbers(
        values={mark: _values(text, readable[mark], mark) for mark in ".,"},
        found=readable["."] | readable[","],
        open_marks={mark: either & mask(pc.match_substring(text, mark)) for mark in ".,"},
        votes=Counter({mark: cells.rows(readable[mark] & ~either & ~stored) for mark in ".,"}),
        unit=unit,
    )


def _percents_as_stored(text: pa.Array, stored: Mask) -> tuple[pa.Array, Mask]:
    """A sheet stores a cell that shows 12% as 0.12. Among such cells, the text 12% must be 0.12 as well."""
    typed = matches(text, rf"[-+]?\d+(?:[.,]\d+)?[{_SPACES}]?%")
    if not typed.any() or not (fractions := stored & matches(text, r"-?\d+\.\d+")).any():
        return text, stored
    digits = pc.replace_substring(pc.utf8_rtrim(text, f"%{_SPACES}"), ",", ".")
    percent, fraction = (np.median(np.abs(digits.filter(each).cast(pa.float64()))) for each in (typed, fractions))
    if percent < 10 * fraction:  # nearer to the same scale than to a hundred times it
        return text, stored
    return pc.if_else(typed, pc.replace_substring_regex(digits, "^(.+)$", r"\1e-2"), text), stored | typed


def _values(text: pa.Array, readable: Mask, mark: str) -> NDArray[np.float64]:
    digits = text.filter(readable)
    if pc.any(pc.match_substring_regex(digits, f"[{OTHER_MARK[mark]}{_GAPS}]")).as_py():
        for separator in OTHER_MARK[mark] + _GAPS:
            digits = pc.replace_substring(digits, separator, "")
    values = np.full(len(text), np.nan)
    values[readable] = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    return values


def _undress(text: pa.Array, dressed: Mask, counts: Counts, bare_rows: int) -> tuple[pa.Array, str]:
    """Cells such as ($1,200) and 12 % as a sign and digits, and the column's unit. Cells in another unit stay."""
    candidates = text.filter(dressed).cast(pa.string())
    parts = pc.extract_regex(candidates, _DRESSED)
    part = {name: pc.struct_field(parts, name).fill_null("") for name in parts.type.names}
    signs = pc.binary_join_element_wise(part["open"], part["sign"], part["inner_sign"], part["close"], "")
    negative = matches(signs, rf"[-−–][{_SPACES}]?|\(\)")
    usable = mask(parts.is_valid()) & (negative | matches(signs, rf"\+?[{_SPACES}]?"))

    units = Distinct.of(pc.binary_join_element_wise(part["before"], part["after"], ""))
    named = mask(pc.not_equal(units.text, ""))
    rows = np.bincount(units.codes, counts[dressed] * usable) * named
    commonest = int(rows.argmax())
    # Accounts put the currency on the first row alone. A rare 5% or 5 g may be on another scale than the bare numbers.
    shared = rows[commonest] > 0 and (rows[commonest] >= bare_rows or matches(units.text, CURRENCY)[commonest])
    usable &= ~named[units.codes] | (shared & (units.codes == commonest))

    digits = pc.binary_join_element_wise(pc.if_else(negative, "-", ""), part["digits"], "")
    undressed = pc.if_else(usable, digits, candidates).cast(text.type)
    return pc.replace_with_mask(text, pa.array(dressed), undressed), units.text[commonest].as_py() if shared else ""


def decimal_mark(name: str, cells: Distinct, numbers: Numbers, file_votes: Counter[str], delimiter: str | None) -> str:
    """The decimal mark of a column's cells that have two readings: by the column, the file, or else the delimiter."""
    held = max(".,", key=lambda mark: cells.rows(numbers.open_marks[mark]))
    open_cells = numbers.open_marks[held]
    if mark := _elected(numbers.votes, held, cells.rows(open_cells)):
        return mark
    by_file = None if numbers.votes.total() else _elected(file_votes, held, cells.rows(open_cells))
    if delimiter == "," and held == ".":
        # Between commas a point is a decimal point, and only a file full of "12,5" raises a doubt.
        mark = None if by_file == "," else "."
    else:
        mark = by_file or _in_keeping(cells, numbers, open_cells) or _customary(cells, numbers, held, delimiter)
    if mark:
        return mark
    example = cells.examples(open_cells)[0]
    position = int(open_cells.argmax())
    raise Ambiguous(
        f"In column {name!r}, the {held!r} in {example!r} could be a decimal mark or a thousands separator.",
        "decimal",
        {
            f"a decimal {word} ({numbers.values[mark][position]:g})": mark
            for word, mark in (("point", "."), ("comma", ","))
        },
    )


def _customary(cells: Distinct, numbers: Numbers, held: str, delimiter: str | None) -> str | None:
    """Semicolons and workbooks are used with both marks. Other files have a point, unless they show otherwise."""
    # 987 beside 1.234 is how thousands look; a column written to three decimals would have 987.000.
    points_are_usual = delimiter not in (";", None) and held == "." and not matches(cells.text, r"-?[1-9]\d{0,2}").any()
    return "." if not numbers.votes[","] and (delimiter == "," or points_are_usual) else None


def _in_keeping(cells: Distinct, numbers: Numbers, open_cells: Mask) -> str | None:
    """The readings differ a thousandfold. For a few cells among many certain ones, the only one within their range."""
    certain = numbers.found & ~open_cells
    if cells.rows(certain) < _MAJORITY * cells.rows(open_cells):
        return None
    others = numbers.read(".")[certain]
    readings = {mark: values[open_cells] for mark, values in numbers.values.items()}
    within = [
        mark for mark, each in readings.items() if others.min() / 2 <= each.min() and each.max() <= others.max() * 2
    ]
    return within[0] if len(within) == 1 and others.min() > 0 else None


def _elected(votes: Counter[str], held: str, open_rows: int) -> str | None:
    other = OTHER_MARK[held]
    if votes[held] > _MAJORITY * votes[other]:
        return held
    # One cell typed as 12,5 must not multiply a whole column of 1.234 by a thousand.
    if votes[other] > _MAJORITY * votes[held] and votes[other] * _MAJORITY >= open_rows:
        return other
    return None
