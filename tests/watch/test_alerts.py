import json
import shlex
import shutil

import pytest

from reviewtop.alerts.changes import ChangeDetector, terminal_alert
from reviewtop.alerts.notifier import Notifier
from tests.scenario import Scenario, at, eventually


@pytest.fixture
def alerted(scenario):
    workspace, detector = scenario.workspace(), ChangeDetector()

    def look(minute=1):
        return [change for change in detector.changes(workspace.read_once(at(minute))) if change.alerts]

    return look


def test_once_per_change_into_needs_you_or_done(scenario, alerted):
    steps = [
        (lambda: None, []),
        (lambda: scenario.signal(0), ["needs_you"]),
        (lambda: None, []),
        (lambda: scenario.signal(0, "DEADLOCK"), ["needs_you"]),
        (lambda: scenario.signal(0, "DEADLOCK"), []),
        (lambda: scenario.signal(0, "RESOLVED"), []),
        (lambda: scenario.finish(0), ["done"]),
        (lambda: scenario.signal(0), ["needs_you"]),
    ]
    for minute, (step, expected) in enumerate(steps):
        step()
        assert [change.run.conclusion.attention for change in alerted(minute)] == expected


def test_the_state_at_start_and_a_run_that_comes_back_are_no_news(scenario, alerted):
    scenario.signal(0)
    assert alerted() == []
    shutil.rmtree(scenario.folder)
    assert [change.run.conclusion.cause for change in alerted()] == ["vanished"]
    assert alerted() == []
    Scenario(scenario.root).signal(0)
    assert alerted() == []


@pytest.fixture
def change(scenario, alerted, tmp_path):
    alerted()
    scenario.signal(0, reason=f"$(touch {tmp_path}/pwned); \x1b]0;x\a")
    return alerted()[0]


def test_the_command_gets_json_on_standard_input_and_no_shell_sees_it(change, tmp_path):
    event = tmp_path / "event"
    Notifier(f"cat > {shlex.quote(str(event))}").send(change, pytest.fail)
    received = json.loads(eventually(lambda: event.exists() and event.read_text()))
    assert (received["previous"], received["attention"], "$(touch" in received["headline"]) == (
        "working",
        "needs_you",
        True,
    )
    assert not (tmp_path / "pwned").exists()


@pytest.mark.parametrize(
    ("command", "said"), [("echo broken >&2; exit 4", "exited with 4: broken"), ("sleep 999", "hung")]
)
def test_a_failing_or_hung_command_is_reported(change, monkeypatch, command, said):
    monkeypatch.setattr("reviewtop.alerts.notifier.COMMAND_TIMEOUT_SECONDS", 0.1 if said == "hung" else 30)
    reports = []
    Notifier(command).send(change, reports.append)
    assert said in eventually(lambda: reports)[0]


@pytest.mark.parametrize(
    ("variable", "start", "escapes"),
    [
        ("TERM", "\a\x1b]777;notify;", 1),
        ("KITTY_WINDOW_ID", "\a\x1b]99;;", 2),
        ("LC_TERMINAL", "\a\x1b]9;", 1),
        ("TMUX", "\a\x1bPtmux;\x1b\x1b]777", 4),
    ],
)
def test_each_terminal_gets_its_dialect_and_no_escape_from_the_agent(
    change, monkeypatch, variable, start, escapes
):
    for name in ("KITTY_WINDOW_ID", "LC_TERMINAL", "TERM_PROGRAM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, "iTerm2")
    assert (terminal_alert(change).startswith(start), terminal_alert(change).count("\x1b")) == (True, escapes)


@pytest.mark.parametrize("service_answers", [True, False])
def test_a_desktop_notification_is_sent_or_its_failure_reported(change, monkeypatch, service_answers):
    outcomes = []

    class Desktop:
        def __init__(self, app_name):
            pass

        async def send(self, title, message, on_dispatched):
            if service_answers:
                on_dispatched()
                outcomes.append(title)

    monkeypatch.setattr("desktop_notifier.DesktopNotifier", Desktop)
    Notifier(desktop=True).send(change, outcomes.append)
    assert eventually(lambda: outcomes)[0].startswith(
        "feed: NEEDS YOU" if service_answers else "The desktop notification failed"
    )
