"""Styled text that repaints only the lines that differ."""

from textual.content import Content
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.style import Style
from textual.visual import Visual
from textual.widget import Widget

from reviewtop_tui.widgets.remeasured import Remeasured


def same(a: Content, b: Content) -> bool:
    return a.plain == b.plain and a.spans == b.spans


def painted(widget: Widget, line: Content, width: int, style: Style) -> Strip:
    if width < 2 or not line:
        return Strip.blank(width, style.rich_style)
    line = line.truncate(width, ellipsis=True)
    return Visual.to_strips(widget, line, width, 1, style, apply_selection=False, pad=True)[0]


class Lines(Remeasured):
    """Each line is cut to fit."""

    DEFAULT_CSS = "Lines { height: auto; text-wrap: nowrap; text-overflow: ellipsis; }"
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.lines: list[Content] = []

    def show(self, *lines: Content) -> None:
        before, self.lines = self.lines, list(lines)
        if len(before) != len(lines):
            self.refresh(layout=self.styles.height is not None and self.styles.height.is_auto)
            return
        for y, (old, new) in enumerate(zip(before, lines, strict=True)):
            if not same(old, new):
                self.refresh(Region(0, y, self.size.width, 1))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines)

    def render_line(self, y: int) -> Strip:
        return painted(
            self, self.lines[y] if y < len(self.lines) else Content(), self.size.width, self.visual_style
        )
