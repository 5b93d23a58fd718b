"""Styled text that repaints only when it differs, and the bordered panel made of it."""

from textual.content import Content
from textual.widget import Widget

from reviewtop_tui.views.style import PanelView


def same(a: Content, b: Content) -> bool:
    return a.plain == b.plain and a.spans == b.spans


class Lines(Widget):
    def __init__(
        self, content: Content | None = None, id: str | None = None, classes: str | None = None
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.content = content or Content()

    def show(self, content: Content) -> None:
        if not same(content, self.content):
            resized = self.has_class("wraps") or content.plain.count("\n") != self.content.plain.count("\n")
            self.content = content
            self.refresh(layout=resized)

    def render(self) -> Content:
        return self.content


class Panel(Lines, can_focus=True):
    def __init__(self, id: str) -> None:
        super().__init__(id=id, classes="box")
        self.view: PanelView | None = None

    def present(self, view: PanelView) -> None:
        if not self.view or not same(view.title, self.view.title) or view.source != self.view.source:
            self.border_title, self.border_subtitle = view.title, Content(view.source)
        self.view = view
        self.show(Content("\n").join(view.lines))
