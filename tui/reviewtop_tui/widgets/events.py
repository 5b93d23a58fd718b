"""How an event reads, in the timeline and in a dispute."""

from textual.content import Content

from reviewtop.model.events import Event
from reviewtop.model.text import one_line
from reviewtop_tui.widgets.overview import MARKS
from reviewtop_tui.widgets.style import colour, muted, text


def agent_label(event: Event) -> str:
    return "coord." if event.agent == "coordinator" else one_line(event.agent or event.kind, 9)


def event_words(event: Event) -> Content:
    if event.mark:
        glyph, style = MARKS[event.mark]
        return text((f"{glyph} {event.text}", style))
    if event.routine:
        return muted(event.text)
    return text((event.label, colour(event.label)), event.text[len(event.label) :])
