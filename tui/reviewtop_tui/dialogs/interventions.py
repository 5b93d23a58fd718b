"""The keys that may write: each shows its plan, waits for Enter, and then says what happened."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Input, Static

from reviewtop.actions.plan import Plan, Planner
from reviewtop.formats.ralph.actions.bootstrap import Bootstrap, apply_bootstrap, prepare_bootstrap
from reviewtop.formats.ralph.actions.gate import GateOutcome, apply_gate, force_gate, preview_gate
from reviewtop.formats.ralph.actions.intervene import locks_for, plan_hold, plan_say
from reviewtop.formats.ralph.actions.release import plan_release, what_still_blocks
from reviewtop.formats.ralph.parse.files import CHAT_LOCK, SIGNALS_LOCK, STATE_LOCK
from reviewtop.formats.ralph.parse.signals import BLOCKING
from reviewtop.runs.case import SpecRun
from reviewtop_tui import keys
from reviewtop_tui.background import in_background
from reviewtop_tui.dialogs.base import Dialog, Sheet
from reviewtop_tui.dialogs.evidence import step_table
from reviewtop_tui.state.session import Session
from reviewtop_tui.widgets.rows import RowList
from reviewtop_tui.widgets.style import ACCENT, WARN, Part, colour, muted, stack, text

Result = TypeVar("Result")


class Choice(NamedTuple):
    name: str
    effect: str
    planner: Callable[[SpecRun, str | None, str], Planner]
    locks: tuple[str, ...]


def _release(markers: bool) -> Callable[[SpecRun, str | None, str], Planner]:
    return lambda run, task, words: partial(plan_release, run=run, task=task, reason=words, markers=markers)


_RELEASE = Choice(
    "Release", "lift holds, so that the loop can go on", _release(True), (SIGNALS_LOCK, CHAT_LOCK, STATE_LOCK)
)
_RELEASE_ONLY = Choice(
    "Lift only",
    "lift holds, but leave chat.md's [HOLD] lines",
    _release(False),
    (SIGNALS_LOCK, CHAT_LOCK, STATE_LOCK),
)
_HOLD = Choice(
    "Hold",
    "stop the loop at its next pause",
    lambda run, task, words: partial(plan_hold, run=run, task=task, reason=words),
    (SIGNALS_LOCK, STATE_LOCK),
)
_SAY = Choice(
    "Say",
    "write to the agents, where they will read it",
    lambda run, task, words: partial(plan_say, run=run, task=task, text=words),
    (CHAT_LOCK,),
)


class Interventions:
    def __init__(self, app: App[Any], session: Session, run: SpecRun) -> None:
        self._app, self._session, self._run = app, session, run
        self._operator = session.operator

    def bootstrap(self) -> None:
        self._work(partial(prepare_bootstrap, self._operator, self._run), self._offer_bootstrap)

    def gate(self) -> None:
        self._work(partial(force_gate, self._operator, self._run), self._show_gate)

    def applied_gate(self) -> None:
        self._work(partial(preview_gate, self._operator, self._run), self._offer_gate)

    def signal(self, task: str = "") -> None:
        analysis = self._run.analysis
        releases = [_RELEASE, _RELEASE_ONLY] if analysis.loop_gate.markers else [_RELEASE]
        blocked = analysis.loop_gate.closed or any(b.signal in BLOCKING for b in self._run.blockers)
        choices = [*releases, _HOLD, _SAY] if blocked else [_HOLD, _SAY, *releases]
        self._app.push_screen(SignalForm(self._run, choices, self._plan, task))

    def _work(self, work: Callable[[], Result], then: Callable[[Result], object]) -> None:
        def finish(result: Result) -> None:
            self._session.monitor.hint()
            then(result)

        in_background(self._app, work, finish)

    def _offer_bootstrap(self, prepared: Bootstrap) -> None:
        def done(outcome: tuple[bool, str, list[str]]) -> None:
            self._app.notify("\n".join((f"Bootstrapped. {outcome[1]}", *outcome[2])), markup=False)

        body = stack((line, "bold" if line.startswith("#") else "") for line in prepared.briefing.split("\n"))
        apply = partial(self._work, partial(apply_bootstrap, self._operator, prepared), done)
        if self._session.read_only:
            sheet = Sheet(
                "Bootstrap", body, text(("Read-only: the reviewer's place in the chat is not reset.", WARN))
            )
        else:
            sheet = Sheet("Bootstrap", body, text((prepared.write, f"bold {ACCENT}")), ("Apply", apply))
        self._app.push_screen(sheet)

    def _offer_gate(self, outcome: GateOutcome) -> None:
        apply = partial(self._work, partial(apply_gate, self._operator, self._run), self._show_gate)
        effect = "This is a real review cycle" + (
            ", and writes the DEADLOCK above." if outcome.preview else "; it writes only to the journal."
        )
        question = text((effect, f"bold {ACCENT}"))
        self._app.push_screen(
            Sheet(
                f"Apply the gate to {self._run.name}?", _gate_text(outcome, True), question, ("Apply", apply)
            )
        )

    def _show_gate(self, outcome: GateOutcome) -> None:
        note = (
            "Applied, and journalled." if outcome.applied else "Journalled. Nothing was counted or written."
        )
        heading = f"Gate {'applied' if outcome.applied else 'now'}: {self._run.name}"
        self._app.push_screen(
            Sheet(heading, _gate_text(outcome, outcome.applied), None if outcome.warnings else muted(note))
        )

    def _plan(self, form: "SignalForm", choice: Choice, task: str, words: str) -> None:
        planner = choice.planner(self._run, task or None, words)

        def apply(shown: Plan) -> Content:
            plan, warnings = self._operator.apply(
                self._run, planner, locks_for(self._run, *choice.locks), shown
            )
            notes = (
                what_still_blocks(self._operator.read(self._run), self._run)
                if plan.entry.kind == "release"
                else []
            )
            return stack(((plan.entry.summary, "bold"), *notes, *((warning, WARN) for warning in warnings)))

        def offer(plan: Plan) -> None:
            if not form.is_active:
                return
            body = stack(
                (*_writes(plan.preview), *((warning, WARN) for warning in plan.warnings))
                or (plan.entry.summary + ".",)
            )
            confirm = partial(
                self._work, partial(apply, plan), lambda said: self._app.push_screen(Sheet("Done", said))
            )
            self._app.switch_screen(
                Sheet(
                    f"{choice.name} {self._run.name}?",
                    body,
                    None,
                    ("Write", confirm) if plan.preview else None,
                )
            )

        # A refusal leaves the form open, with the words still in it.
        in_background(self._app, partial(self._operator.plan, self._run, planner), offer)


class SignalForm(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("form")

    def __init__(
        self,
        run: SpecRun,
        choices: list[Choice],
        submit: Callable[["SignalForm", Choice, str, str], None],
        task: str,
    ) -> None:
        super().__init__(f"Signal {run.name}")
        self._choices, self._submit = choices, submit
        self._list = RowList[Choice](
            lambda choice, _: text((f"{choice.name:<11}", "bold"), muted(choice.effect))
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
        self._list.styles.height = len(self._choices)
        self._list.show(self._choices, 0)
        self.offer(choose=True, confirm="Preview")

    def action_choose(self, step: int) -> None:
        self._list.action_move(step)

    def on_input_submitted(self) -> None:
        self._submit(self, self._choices[self._list.cursor], self._task_id.value.strip(), self._words.value)


def _writes(preview: Sequence[str]) -> list[Part]:
    """What is done stands out from the indented text that is written."""
    return [muted(line) if line.startswith(" ") else (line, "bold") for line in preview]


def _gate_text(outcome: GateOutcome, with_writes: bool) -> Content:
    result = outcome.result
    lines: list[Part] = [
        text((result.heading(outcome.applied), f"bold {colour(result.decision)}"), f"  {result.summary}"),
        "",
    ]
    lines += step_table(result.steps)
    lines += ["", (result.log, ACCENT)] if result.log else []
    lines += ["", *_writes(outcome.preview)] if with_writes and outcome.preview else []
    return stack((*lines, *((warning, WARN) for warning in outcome.warnings)))
