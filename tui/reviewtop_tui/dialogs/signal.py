"""The form for whatever a run's loop can obey. It shows the plan, waits for Enter, and says what happened."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from reviewtop.actions.plan import Action, Offer, Plan
from reviewtop.runs.detail import Detail
from reviewtop_tui import keys
from reviewtop_tui.background import in_background
from reviewtop_tui.dialogs.base import Box, Sheet
from reviewtop_tui.session import Session
from reviewtop_tui.widgets.cells import Page, verbatim
from reviewtop_tui.widgets.rows import RowList
from reviewtop_tui.widgets.style import WARN, advice, muted, named_keys, text

Result = TypeVar("Result")


class SignalForm(Box):
    """It keeps to the foot of the screen, so that what it answers stays in view."""

    DEFAULT_CLASSES = "-docked"
    DEFAULT_CSS = """
    SignalForm {
        & RowList { margin-bottom: 1; }
        & Horizontal { height: 1; padding: 0 1; }
        & Static { width: 12; margin-left: 1; }
        & Input { width: 1fr; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("form")

    def __init__(self, session: Session, run: Detail, offers: Sequence[Offer], task: str) -> None:
        super().__init__(f"{offers[0].title if len(offers) == 1 else 'Signal'}: {run.name}")
        self._session, self._run_name = session, run.name
        self._offers = [
            each for offer in offers for each in (offer, offer.lesser if offer.question else None) if each
        ]
        self._list = RowList[Offer](
            lambda offer, _: text((f"{offer.title:<13}", "bold"), muted(offer.effect))
        )
        self._list.can_focus = False  # or words typed straight away would be lost, or taken for keys
        self._words = Input(session.draft, placeholder="the agents will read this")
        hint = "its id" if len(offers) == 1 else "the current task; for a release, all"
        self._task_id = Input(task, placeholder=hint)

    def compose(self) -> ComposeResult:
        with self.frame:
            yield self._list
            yield Horizontal(Static(muted("Your words")), self._words)
            yield Horizontal(Static(muted("Task (tab)")), self._task_id)

    def on_mount(self) -> None:
        self._list.styles.height = len(self._offers)
        self._list.show(self._offers, 0)
        self._session.draft = ""
        self.offer(choose=len(self._offers) > 1, confirm="Preview")

    def action_choose(self, step: int) -> None:
        self._list.action_move(step)

    def on_input_submitted(self) -> None:
        offer = self._offers[self._list.cursor]
        action = offer.prepare(self._task_id.value.strip() or None, self._words.value)
        plan, preview = partial(self._session.operator.plan, action), partial(self._preview, offer, action)
        in_background(self, plan, preview, instead_of="preview", otherwise=self._refused)

    def _refused(self, why: str) -> None:
        """The form stays open, unless the refusal names a key, which it would take as typing."""
        if named_keys(why):
            self._session.draft = self._words.value
            self.close()

    def _preview(self, offer: Offer, action: Action, plan: Plan) -> None:
        app, operator = self.app, self._session.operator

        def apply() -> Page:
            done, warnings = operator.apply(action, plan)
            return [
                (done.entry.summary, "bold"),
                *map(advice, operator.afterwards(action)),
                *((w, WARN) for w in warnings),
            ]

        def report(done: Page) -> None:
            app.push_screen(Sheet("Done", done).add_class("-docked"))

        said = [*writes_shown(plan.preview), *((warning, WARN) for warning in plan.warnings)]
        confirm = ("Write", partial(act, app, self._session, apply, report)) if plan.preview else None
        if self.is_active:
            body, heading = said or [f"{plan.entry.summary}."], f"{offer.title} {self._run_name}?"
            app.switch_screen(Sheet(heading, body, None, confirm).add_class("-docked"))


def act(
    app: App[Any], session: Session, work: Callable[[], Result], then: Callable[[Result], object]
) -> None:
    """Like `in_background`, for work after which the runs must be looked at again."""

    def finish(result: Result) -> None:
        session.monitor.hint()
        then(result)

    in_background(app, work, finish)


def writes_shown(preview: Sequence[str]) -> Page:
    """What is done stands out from the indented text that is written."""
    return [verbatim(muted(line)) if line.startswith(" ") else (line, "bold") for line in preview]
