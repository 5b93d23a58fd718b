"""The form for whatever a run's loop can obey. It shows the plan, waits for Enter, and says what happened."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Input, Static

from reviewtop.actions.plan import Action, Offer, Plan
from reviewtop.runs.detail import Detail
from reviewtop_tui import keys
from reviewtop_tui.background import in_background
from reviewtop_tui.dialogs.base import Dialog, Sheet
from reviewtop_tui.session import Session
from reviewtop_tui.widgets.rows import RowList
from reviewtop_tui.widgets.style import WARN, Part, muted, stack, text

Result = TypeVar("Result")


class SignalForm(Dialog):
    DEFAULT_CSS = """
    SignalForm {
        & #dialog { max-width: 80; padding: 1 1; }
        & .label { padding: 1 1 0 1; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("form")

    def __init__(self, session: Session, run: Detail, task: str) -> None:
        super().__init__(f"Signal {run.name}")
        self._session, self._run_name = session, run.name
        self._offers = [
            each
            for offer in run.offers()
            for each in (offer, offer.lesser if offer.question else None)
            if each
        ]
        self._list = RowList[Offer](
            lambda offer, _: text((f"{offer.title:<11}", "bold"), muted(offer.effect))
        )
        self._list.can_focus = False  # or words typed straight away would be lost, or taken for keys
        self._words = Input(placeholder="the agents will read this")
        self._task_id = Input(task, placeholder="the current task; for a release, all")

    def compose(self) -> ComposeResult:
        with self.frame:
            yield self._list
            yield Static(muted("Your words"), classes="label")
            yield self._words
            yield Static(muted("Task (tab)"), classes="label")
            yield self._task_id

    def on_mount(self) -> None:
        self._list.styles.height = len(self._offers)
        self._list.show(self._offers, 0)
        self.offer(choose=True, confirm="Preview")

    def action_choose(self, step: int) -> None:
        self._list.action_move(step)

    def on_input_submitted(self) -> None:
        offer = self._offers[self._list.cursor]
        action = offer.prepare(self._task_id.value.strip() or None, self._words.value)
        # A refusal leaves the form open, with the words still in it.
        preview = partial(self._preview, offer, action)
        in_background(self, partial(self._session.operator.plan, action), preview, instead_of="preview")

    def _preview(self, offer: Offer, action: Action, plan: Plan) -> None:
        app, operator = self.app, self._session.operator

        def apply() -> Content:
            done, warnings = operator.apply(action, plan)
            return stack(
                ((done.entry.summary, "bold"), *operator.afterwards(action), *((w, WARN) for w in warnings))
            )

        said = (*writes_shown(plan.preview), *((warning, WARN) for warning in plan.warnings))
        confirm = partial(act, app, self._session, apply, lambda done: app.push_screen(Sheet("Done", done)))
        if self.is_active:
            body, heading = stack(said or (f"{plan.entry.summary}.",)), f"{offer.title} {self._run_name}?"
            app.switch_screen(Sheet(heading, body, None, ("Write", confirm) if plan.preview else None))


def act(
    app: App[Any], session: Session, work: Callable[[], Result], then: Callable[[Result], object]
) -> None:
    """Like `in_background`, for work after which the runs must be looked at again."""

    def finish(result: Result) -> None:
        session.monitor.hint()
        then(result)

    in_background(app, work, finish)


def writes_shown(preview: Sequence[str]) -> list[Part]:
    """What is done stands out from the indented text that is written."""
    return [muted(line) if line.startswith(" ") else (line, "bold") for line in preview]
