"""Labels: spellings that differ only by spaces, letter case or a closing full stop are one group."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curvewise._data.reading.cells import MISSING, STORED, Distinct, is_one_of, mask, shown

# Far fewer than among numbers: NA is North America, None a treatment, null a genotype and - a test result.
_MISSING_LABELS = ("", "#N/A", "N/A", "n/a", "NaN", "nan", "<NA>")
_ANSWERS = ("yes", "no", "y", "n", "true", "false")
_GENOTYPES = [letter * 2 for letter in "abcdefghijklmnopqrstuvwxyz"]


def tidy(label: str) -> str:
    """One space between words, accents composed, and no invisible characters."""
    return " ".join(unicodedata.normalize("NFC", label).translate(_INVISIBLE).split())


_INVISIBLE = dict.fromkeys(map(ord, f"\0\u200b\ufeff{STORED}"))


def labels_as_typed(column: pa.Array) -> pd.Series:
    text = pc.utf8_ltrim(column, STORED)
    return pd.Series(pc.if_else(pc.equal(text, ""), None, text), dtype="str")


def labels(name: str, cells: Distinct) -> tuple[pd.Series, list[str]]:
    """The column with each group in its commonest spelling, and notes on what was merged or kept."""
    text = cells.text
    untidy = pc.match_substring_regex(text, r"[^ -~]|  ")
    tidied = pa.array([tidy(label) for label in text.filter(untidy).to_pylist()], text.type)
    text = pc.replace_with_mask(text, untidy, tidied)
    lower = pc.utf8_lower(text)
    missing = is_one_of(text, _MISSING_LABELS)
    if (is_one_of(lower, _ANSWERS) | is_one_of(lower, MISSING)).all() and is_one_of(lower, _ANSWERS).sum() > 1:
        missing = is_one_of(lower, MISSING)

    keys = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(text, "NFKC")), ".")
    keys = pc.replace_substring(pc.replace_substring(keys, "’", "'"), "–", "-")  # as autocorrect leaves them
    # Beside Aa, the case of AA and aa is their meaning.
    mixed = is_one_of(keys, _GENOTYPES) & mask(pc.utf8_is_title(text))
    keys = pc.if_else(is_one_of(keys, keys.filter(mixed).to_pylist()) | missing, text, keys)
    groups = Distinct.of(keys)
    spelling = np.empty(len(groups.text), dtype=int)
    rarest_first = np.argsort(-cells.counts, kind="stable")[::-1]
    spelling[groups.codes[rarest_first]] = rarest_first  # the last one written, the commonest, stays
    merged = text.take(spelling[groups.codes])

    notes = []
    if (changed := np.flatnonzero(mask(pc.not_equal(merged, text)))).size:
        was, now = shown(text[changed[0]].as_py()), shown(merged[changed[0]].as_py())
        notes.append(f"In {name!r}, spellings of one label were merged, such as {was!r} with {now!r}.")
    if (is_one_of(text, ["NA"]) & ~missing).any():
        notes.append(f"In {name!r}, 'NA' was kept as a label.")
    return pd.Series(pc.if_else(missing, None, merged).take(cells.codes), dtype="str"), notes
