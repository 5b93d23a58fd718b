"""One task's story, from what it asks to whose move it is."""

from typing import Literal

from msgspec import Struct

from reviewtop.model.events import Event, Kind
from reviewtop.model.verdict import Ref

Mover = Literal["executor", "reviewer", "you", "nobody"]


class Entry(Struct, frozen=True):
    event: Event
    objects: bool = False
    notes: tuple[tuple[str, str], ...] = ()  # each with its label, such as evidence or fix
    hop: int | None = None

    @property
    def commit(self) -> str | None:
        return self.event.body if self.event.kind is Kind.COMMIT else None


class Dispute(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    done: bool
    done_when: str = ""
    verify: str = ""
    ref: Ref | None = None
    standing: str  # "failed twice, still open"
    thread: tuple[Entry, ...]
    move: Mover
    closing: str

    @property
    def name(self) -> str:
        return f"{self.id} {self.title}".strip()

    @property
    def objections(self) -> list[Entry]:
        return [entry for entry in self.thread if entry.objects]
