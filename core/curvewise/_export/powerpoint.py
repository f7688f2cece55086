"""The slides as a PowerPoint file, with real titles, text and tables."""

import io
from datetime import UTC, datetime
from typing import Any

from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.util import Emu, Pt

from curvewise._export.figure import convert
from curvewise._present import slides
from curvewise._present.report import Report
from curvewise._present.slides import Box, Grid, Picture, Point, Slide
from curvewise._present.text import printable
from curvewise._present.theme import LIGHT, PALETTE, SLIDE_SIZE

EMU_PER_PIXEL, POINTS_PER_PIXEL = 9525, 0.75
# Charts stay sharp on a 4K screen.
SHARPNESS = 3
TITLE_ONLY = 5
NO_TABLE_STYLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"
NUMBER = Box(1170, slides.FOOT.top, 58, 24)


def presentation(report: Report) -> bytes:
    deck = Presentation()
    _widen(deck)
    about, now = deck.core_properties, datetime.now(UTC)
    about.title, about.comments, about.author, about.last_modified_by = printable(report.heading)[:255], "", "", ""
    about.created = about.modified = now
    for number, slide in enumerate(slides.slides(report), 1):
        _draw(deck.slides.add_slide(deck.slide_layouts[TITLE_ONLY]), slide, number)
    deck.save(content := io.BytesIO())
    return content.getvalue()


def _widen(deck: Any) -> None:
    """The template is 4:3. Its layouts are stretched too, so that slides which the user adds fit."""
    width, height = (Emu(side * EMU_PER_PIXEL) for side in SLIDE_SIZE)
    for page in (*deck.slide_layouts, deck.slide_master):
        for shape in page.placeholders:
            if shape.element.spPr.xfrm is not None:
                shape.left, shape.width = (length * width // deck.slide_width for length in (shape.left, shape.width))
    deck.slide_width, deck.slide_height = width, height
    deck.element.sldSz.attrib.pop("type", None)


def _draw(page: Any, slide: Slide, number: int) -> None:
    title, add = page.shapes.title, page.shapes.add_textbox
    title.left, title.top, title.width, title.height = _emu(slides.TITLE)
    _write(title.text_frame, [Point("", slide.title)], slide.title_size, line=1.1)
    _write(add(*_emu(slides.KICKER)).text_frame, [Point("", slide.kicker.upper())], 17, PALETTE[0])
    if slide.picture:
        _picture(page, slide.picture)
    if slide.text:
        _write(add(*_emu(slide.text.box)).text_frame, slide.text.points, slide.text.size)
    if slide.grid:
        _table(page, slide.grid)
    if slide.foot:
        _write(add(*_emu(slides.FOOT)).text_frame, [Point(slide.foot)], slide.foot_size, LIGHT.muted)
    _write(add(*_emu(NUMBER)).text_frame, [Point(str(number))], 16, LIGHT.muted, align=PP_ALIGN.RIGHT)
    if slide.notes:
        page.notes_slide.notes_text_frame.text = "\n".join(map(printable, slide.notes))


def _emu(box: Box) -> list[Emu]:
    return [Emu(length * EMU_PER_PIXEL) for length in box]


def _write(
    frame: Any, points: Any, size: int, colour: str = LIGHT.ink, line: float = slides.LINE, align: Any = PP_ALIGN.LEFT
) -> None:
    frame.word_wrap, frame.auto_size, frame.vertical_anchor = True, MSO_AUTO_SIZE.NONE, MSO_ANCHOR.TOP
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    for position, (text, lead) in enumerate(points):
        paragraph = frame.add_paragraph() if position else frame.paragraphs[0]
        paragraph.alignment, paragraph.line_spacing = align, line / 1.2  # single spacing is 1.2 times the type size
        paragraph.space_before = Pt(size * POINTS_PER_PIXEL * slides.GAP * bool(position))
        for words, is_bold in ((lead, True), (f" {text}" if lead and text else text, False)):
            if words:
                run = paragraph.add_run()
                run.text, run.font.bold, run.font.name = printable(words), is_bold, "Arial"
                run.font.size = Pt(size * POINTS_PER_PIXEL)
                run.font.color.rgb = RGBColor.from_string(colour[1:])  # type: ignore[no-untyped-call]


def _picture(page: Any, picture: Picture) -> None:
    left, top, width, height = _emu(picture.box)
    shape = page.shapes.add_picture(io.BytesIO(convert(picture.spec, "png", scale=SHARPNESS)), left, top)
    shrink = min(width / shape.width, height / shape.height)
    shape.width, shape.height = int(shape.width * shrink), int(shape.height * shrink)
    shape.left, shape.name = left + (width - shape.width) // 2, "Chart"
    shape.element.nvPicPr.cNvPr.set("descr", printable(picture.spec["description"]))


def _table(page: Any, grid: Grid) -> None:
    rows, (left, top, width, _) = [grid.table.header, *grid.table.rows], _emu(grid.box)
    height = int(len(rows) * grid.size * slides.ROW * EMU_PER_PIXEL)
    table = page.shapes.add_table(len(rows), len(grid.shares), left, top, width, height).table
    table._tbl.tblPr.find(qn("a:tableStyleId")).text = NO_TABLE_STYLE
    for column, share in zip(table.columns, grid.shares, strict=True):
        column.width = int(width * share)
    for down, row in enumerate(rows):
        for across, text in enumerate(row):
            cell, align = (
                table.cell(down, across),
                PP_ALIGN.LEFT if across < grid.table.text_columns else PP_ALIGN.RIGHT,
            )
            _write(cell.text_frame, [Point(text) if down else Point("", text)], grid.size, line=1.15, align=align)
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE if down else MSO_ANCHOR.BOTTOM
            cell.margin_left = cell.margin_right = int(0.45 * grid.size * EMU_PER_PIXEL)
            colour, pixels = (LIGHT.grid, 1) if down else (LIGHT.ink, 2)
            fill = f'<a:solidFill><a:srgbClr val="{colour[1:]}"/></a:solidFill>'
            rule = f'<a:lnB {nsdecls("a")} w="{pixels * EMU_PER_PIXEL}">{fill}</a:lnB>'
            cell._tc.get_or_add_tcPr().append(parse_xml(rule))
