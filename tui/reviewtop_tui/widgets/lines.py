"""Styled text that repaints only the lines that differ, and the bordered panel made of it."""

from textual.content import Content
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.visual import Visual
from textual.widget import Widget

from reviewtop_tui.views.style import PanelView


def same(a: Content, b: Content) -> bool:
    return a.plain == b.plain and a.spans == b.spans


def entitle(box: Widget, title: Content, subtitle: str) -> None:
    """Setting either repaints the whole box, so neither is set again unchanged."""
    if (box.border_title, box.border_subtitle) != (title.markup, Content(subtitle).markup):
        box.border_title, box.border_subtitle = title, Content(subtitle)


class Lines(Widget):
    """Each line is cut to fit."""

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
        width, style = self.size.width, self.visual_style
        if y >= len(self.lines) or width < 2 or not self.lines[y]:
            return Strip.blank(width, style.rich_style)
        line = self.lines[y].truncate(width, ellipsis=True)
        return Visual.to_strips(self, line, width, 1, style, apply_selection=False, pad=True)[0]


class Panel(Lines, can_focus=True):
    def __init__(self, id: str) -> None:
        super().__init__(id=id, classes="box")
        self.view: PanelView | None = None

    def present(self, view: PanelView, wrap_at: int | None = None) -> None:
        entitle(self, view.title, view.source)
        self.view = view
        if wrap_at:
            self.show(*(part for line in view.lines for part in line.wrap(wrap_at) or [line]))
        else:
            self.show(*view.lines)
