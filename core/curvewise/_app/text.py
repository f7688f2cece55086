"""Text on the page. Streamlit reads Markdown nearly everywhere, so what may hold a user's words goes through here."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from typing import Literal

import streamlit as st

from curvewise._contract.errors import CurvewiseError

Tone = Literal["info", "warning", "error"]

# Words, with single marks that mean nothing to Markdown where they stand.
_PLAIN = re.compile(r"(?!\d+[.)])[^\W_]([^\W_]| |(?<=\d)\.(?=\d)|[,%()/°−–]|(?<=[^\W_])[_-](?=[^\W_]))*")
UNEXPECTED = "Curvewise could not show this part"


def heading(text: str, above: str = "") -> None:
    """A page's main sentence, with a small line over it."""
    st.html(f'<p class="cw-above">{escape(above)}</p>' * bool(above) + f'<h1 class="cw-heading">{escape(text)}</h1>')


def title(text: str, colour: str = "", tag: str = "", width: Literal["stretch", "content"] = "stretch") -> None:
    """A card's or a section's title, with a model's colour before it and a tag after."""
    badge = f'<span class="cw-tag">{escape(tag)}</span>' * bool(tag)
    st.html(f'<div class="cw-title"><h2>{_swatch(colour)}{escape(text)}</h2>{badge}</div>', width=width)


def legend(name: str, colours: Mapping[str, str]) -> None:
    entries = "".join(f"<span>{_swatch(colour)}{escape(entry)}</span>" for entry, colour in colours.items())
    st.html(f'<p class="cw-legend"><strong>{escape(name)}</strong>{entries}</p>')


def _swatch(colour: str) -> str:
    return f'<span class="cw-swatch" style="background: {colour}"></span>' * bool(colour)


def lead(text: str) -> None:
    st.html(f'<p class="cw-lead">{escape(text)}</p>')


def paragraph(text: str) -> None:
    st.html(f'<p class="cw-text">{escape(text)}</p>')


def small(text: str) -> None:
    st.html(f'<p class="cw-text cw-small">{escape(text)}</p>')


def aside(text: str) -> None:
    if text:
        st.html(f'<p class="cw-aside">{escape(text)}</p>')


def bullets(sentences: Iterable[str]) -> None:
    if items := "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences):
        st.html(f'<ul class="cw-list">{items}</ul>')


def notice(text: str, tone: Tone = "info") -> None:
    role = "alert" if tone == "error" else "status"
    st.html(f'<p class="cw-notice cw-{tone}" role="{role}">{escape(text)}</p>')


def label(text: object) -> str:
    """For a widget's label. Anything that Markdown might act on goes in a code span, which it leaves alone."""
    line = " ".join(str(text).split())
    if _PLAIN.fullmatch(line):
        return line
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}"


@contextmanager
def guarded() -> Iterator[None]:
    """A failure costs only the part of the page that it happens in, and is never shown as a traceback."""
    try:
        yield
    except CurvewiseError as refusal:
        notice(str(refusal), "error")
    except Exception as error:
        logging.getLogger("curvewise").exception(UNEXPECTED)
        notice(f"{UNEXPECTED} ({type(error).__name__}). The server's log has the details; your work is kept.", "error")
