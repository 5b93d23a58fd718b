"""Frees what Textual keeps of widgets that are gone, which adds up over a week of alerts."""

from contextlib import suppress

from textual.screen import Screen


def drop_leftovers(screen: Screen[None]) -> None:
    # A toast's holder stays for ever if the toast lapses just as another arrives.
    for holder in screen.query("ToastHolder"):
        if holder.is_mounted and not holder.children:
            holder.remove()
    # This cache is keyed by `self`, so it holds the painted lines of a thousand removed widgets.
    with suppress(ImportError, AttributeError):  # it is private, and may go in any release
        from textual._styles_cache import StylesCache

        StylesCache.get_inner_outer.cache_clear()
