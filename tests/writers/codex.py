"""Codex's rollout files, and a process to hold one open. Each step returns its writer."""

import json
from subprocess import PIPE

from tests.scenario import at
from tests.writers.records import append_record, end_process, epoch, stamp


class CodexSession:
    """`home` is Codex's own folder. The file is named for the `minute` at which the session began."""

    def __init__(self, home, project, name="first", minute=0, parent=None, **meta):
        self.home, self.project, self.name = home, project, name
        self.path = home / f"sessions/{at(minute):%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{name}.jsonl"
        self.process = None
        self._open_calls = []
        self._serial = 0
        lineage = {"parent_thread_id": parent} if parent else {}
        meta = {"id": name, "cwd": str(project), "cli_version": "0.177.3"} | lineage | meta
        self.record(minute, "session_meta", **meta)

    def record(self, minute, kind, /, **payload):
        append_record(self.path, {"timestamp": stamp(minute), "type": kind, "payload": payload})
        return self

    def event(self, minute, kind, **fields):
        return self.record(minute, "event_msg", type=kind, **fields)

    def item(self, minute, kind, **fields):
        return self.record(minute, "response_item", type=kind, **fields)

    def message(self, minute, text, role="user"):
        kind = "output_text" if role == "assistant" else "input_text"
        return self.item(minute, "message", role=role, content=[{"type": kind, "text": text}])

    def prompt(self, minute, text, **context):
        self.event(minute, "task_started").record(minute, "turn_context", cwd=str(self.project), **context)
        return self.message(minute, text)

    def hook_continues(self, minute, text="Continue to task 2/3"):
        self.message(minute, "That is done.", "assistant")
        return self.message(minute, f'<hook_prompt hook_run_id="stop">{text}</hook_prompt>')

    def call(self, minute, tool, **given):
        return self._call(minute, "function_call", tool, arguments=json.dumps(given))

    def shell(self, minute, command):
        return self.call(minute, "exec_command", cmd=command)

    def escalate(self, minute, command):
        """Asks to run it outside the sandbox. The prompt for approval is not recorded."""
        return self.call(minute, "exec_command", cmd=command, sandbox_permissions="require_escalated")

    def script(self, minute, text):
        """Some models wrap their commands in one."""
        return self._call(minute, "custom_tool_call", "exec", input=text)

    def patch(self, minute, path, verb="Update", lines="+a line"):
        patch = f"*** Begin Patch\n*** {verb} File: {path}\n{lines}\n*** End Patch\n"
        return self._call(minute, "custom_tool_call", "apply_patch", input=patch)

    def output(self, minute, text="ok"):
        """Of the newest open call."""
        kind, call_id = self._open_calls.pop()
        return self.item(minute, f"{kind}_output", call_id=call_id, output=text)

    def usage(self, minute, **windows):
        """`primary` and `secondary` are each a percentage used, and the minute of the reset."""
        limits = {
            name: {"used_percent": used, "resets_at": epoch(resets)}
            for name, (used, resets) in windows.items()
        }
        return self.event(minute, "token_count", rate_limits=limits or None)

    def end_turn(self, minute):
        return self.message(minute, "That is done.", "assistant").event(minute, "task_complete")

    def fail(self, minute, error):
        return self.event(minute, "task_complete", error={"codex_error_info": error})

    def hit_limit(self, minute):
        return self.fail(minute, "usage_limit_exceeded")

    def interrupt(self, minute):
        return self.event(minute, "turn_aborted", reason="interrupted")

    def child(self, minute, name="child"):
        """Returns the subagent's thread."""
        return CodexSession(self.home, self.project, name, minute, parent=self.name)

    def revert(self, minute, name, same_thread=True):
        """Returns the rollout in which it goes on, which only refers to this one."""
        meta = {"id": self.name if same_thread else name, "history_base": {"thread_id": self.name}}
        return CodexSession(self.home, self.project, name, minute, **meta)

    def resume_in(self, folder):
        self.project = folder
        return self

    def hold(self, spawn, program="codex"):
        """Starts a process called `program` that has the file open, and waits until it runs."""
        script = self.home / program
        script.write_text("echo\nread -r _\n")
        with self.path.open("a") as rollout:
            self.process = spawn("sh", script, stdin=PIPE, stdout=PIPE, stderr=rollout)
        with self.process.stdout as ready:
            ready.readline()
        return self

    def kill(self):
        end_process(self.process)
        return self

    def _call(self, minute, kind, tool, **fields):
        self._serial += 1
        self._open_calls.append((kind, f"call_{self._serial}"))
        return self.item(minute, kind, name=tool, call_id=f"call_{self._serial}", **fields)
