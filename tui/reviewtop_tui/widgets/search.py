"""The line that `/` opens. It filters as one types; Enter keeps the filter and Esc drops it."""

from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input

from reviewtop.model.text import clean


class SearchBox(Input):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel")]

    def __init__(
        self, words: str, hint: str, search: Callable[[str], None], leave: Callable[[], None]
    ) -> None:
        super().__init__(words, placeholder=hint)
        self._search, self._leave = search, leave

    def on_input_changed(self) -> None:
        self._search(clean(self.value).strip())

    def on_input_submitted(self) -> None:
        self._leave()
        self.remove()

    def on_blur(self) -> None:
        self.remove()

    def action_cancel(self) -> None:
        self._search("")
        self.on_input_submitted()
