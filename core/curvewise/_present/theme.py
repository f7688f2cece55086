"""The colours and type sizes of every chart, page and slide."""

from dataclasses import dataclass, replace
from typing import Any

# After Okabe and Ito's colour-blind-safe hues, at middle lightness so that each shows on white and on near-black.
PALETTE = ("#2775d0", "#d55e00", "#009e73", "#d579b8", "#dba400", "#4fb8ee", "#8f5a44", "#8c4fa0")
FONT = "Arial, Helvetica, Liberation Sans, sans-serif"
SLIDE_SIZE = (1280, 720)


def colour(position: int) -> str:
    """The colour of the group or model at this position. Past the palette's end, colours repeat."""
    return PALETTE[position % len(PALETTE)]


@dataclass(frozen=True)
class Theme:
    background: str
    ink: str
    muted: str
    """Secondary text and guides."""
    grid: str
    point: str
    """Rows that belong to no group."""
    warning: str
    font_size: int = 12

    @property
    def zoom(self) -> float:
        """Lines and points grow with the type."""
        return self.font_size / 12

    def config(self) -> dict[str, Any]:
        """The Vega-Lite `config` for a chart in this theme."""
        size = self.font_size
        guide = {"labelColor": self.muted, "titleColor": self.ink, "labelFontSize": size, "titleFontSize": size + 1}
        guide |= {"titleFontWeight": "normal", "labelLimit": 20 * size}
        return {
            "font": FONT,
            "background": self.background,
            "view": {"stroke": None},
            # Each chart has one description; a screen reader should not recite thousands of points.
            "aria": False,
            "axis": guide
            | {"gridColor": self.grid, "domain": False, "ticks": False, "labelPadding": size / 2}
            | {"titlePadding": size * 0.7, "labelOverlap": True, "labelSeparation": size / 2, "labelFlush": False},
            "legend": guide | {"orient": "top", "titleOrient": "left", "symbolOpacity": 1, "offset": size / 2},
            "title": {"color": self.ink, "subtitleColor": self.muted, "anchor": "start", "frame": "group"}
            | {"fontSize": size + 2, "subtitleFontSize": size},
            "text": {"color": self.ink, "fontSize": size},
        }


LIGHT = Theme("#ffffff", "#1b2430", "#566070", "#e7eaee", "#667385", "#b4400f")
DARK = Theme("#0e1117", "#e9edf2", "#a3adba", "#262c36", "#98a4b5", "#ff9a62")
SLIDE = replace(LIGHT, font_size=20)
SLIDE_PANELS = replace(LIGHT, font_size=17)
