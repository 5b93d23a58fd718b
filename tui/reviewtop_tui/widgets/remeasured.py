"""Mends a fault of Textual's in widgets that are as tall as what they hold."""

from typing import Self

from textual.geometry import Region
from textual.widget import Widget


class Remeasured(Widget):
    """Textual takes two changes in quick succession for one. If the screen was laid out between them, the
    widget would keep the first one's height, and hide its last lines."""

    def refresh(
        self, *regions: Region, repaint: bool = True, layout: bool = False, recompose: bool = False
    ) -> Self:
        if layout:
            self.styles.merge_rules({})  # the cached height goes with any change of style, even an empty one
        return super().refresh(*regions, repaint=repaint, layout=layout, recompose=recompose)
