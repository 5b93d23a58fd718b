"""Claude Code's transcripts and pid files, in the older and the newer style. Each step returns its writer."""

import json
import os
import re
import sys
import time
from unicodedata import normalize

from tests.writers.records import append_record, end_process, epoch, stamp

OLDER, NEWER = "2.1.126", "2.1.358"
OWN_DOMAIN = f"linux::{os.readlink('/proc/self/ns/pid')}" if sys.platform == "linux" else sys.platform


def folder_for(root, project):
    return root / "projects" / re.sub(r"[^A-Za-z0-9]", "-", normalize("NFC", str(project)))


class Transcript:
    """One conversation: a session's own, or a subagent's."""

    def __init__(self, path, project, version, **marks):
        self.path, self.project, self.version = path, project, version
        self.newer = version == NEWER
        self._marks = marks
        self._open_calls = []
        self._serial = 0
        self.minute = None  # of its last record

    def status(self, status, waiting_for=None, minute=None):
        raise NotImplementedError

    def record(self, minute, kind, **fields):
        self.minute, cwd = minute, normalize("NFC", str(self.project))
        common = {"type": kind, "timestamp": stamp(minute), "cwd": cwd, "version": self.version}
        append_record(self.path, common | self._marks | fields)
        return self

    def bookkeeping(self, kind, **fields):
        """Undated, and no part of the conversation."""
        append_record(self.path, {"type": kind, **fields})
        return self

    def user(self, minute, content, **fields):
        return self.record(minute, "user", message={"role": "user", "content": content}, **fields)

    def assistant(self, minute, block, stop_reason, **fields):
        message = {"role": "assistant", "content": [block], "stop_reason": stop_reason}
        return self.record(minute, "assistant", message=message, **fields)

    def system(self, minute, subtype, **fields):
        return self.record(minute, "system", subtype=subtype, **fields)

    def request(self, minute):
        """Only the newer style records that the model was called."""
        self._serial += 1
        if self.newer:
            self.record(minute, "api-request", requestDigest=f"digest-{self._serial}")
        return self.status("busy")

    def retry(self, minute):
        if self.newer:
            return self.record(minute, "api-request", requestDigest=f"digest-{self._serial}")
        return self.system(minute, "api_error", error={"status": 500}, maxRetries=10)

    def prompt(self, minute, text, **fields):
        return self.user(minute, text, **fields).request(minute)

    def call(self, minute, tool, **given):
        self._serial += 1
        self._open_calls.append(f"toolu_{self._serial}")
        block = {"type": "tool_use", "id": self._open_calls[-1], "name": tool, "input": given}
        return self.assistant(minute, block, "tool_use").status("busy")

    def result(self, minute, output="ok", is_error=False, **outcome):
        """Of the newest open call. The model is called once none is open."""
        self._close_call(minute, output, is_error, toolUseResult=outcome)
        return self if self._open_calls else self.request(minute)

    def use(self, minute, tool, **given):
        return self.call(minute, tool, **given).result(minute)

    def start_in_background(self, minute, command="npm run dev"):
        self.call(minute, "Bash", command=command, run_in_background=True)
        return self.result(minute, backgroundTaskId="b1")

    def ask_permission(self, minute, tool, **given):
        waiting_for = "permission prompt" if self.newer else f"approve {tool}"
        return self.call(minute, tool, **given).status("waiting", waiting_for)

    def reply(self, minute, text="That is done.", **fields):
        return self.assistant(minute, {"type": "text", "text": text}, "end_turn", **fields)

    def _close_call(self, minute, output, is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": self._open_calls.pop(), "content": output}
        self.user(minute, [block | {"is_error": is_error}], **fields)


class Subagent(Transcript):
    def __init__(self, session, name, inside="."):
        path = session.path.with_suffix("") / "subagents" / inside / f"agent-{name}.jsonl"
        super().__init__(path, session.project, session.version, isSidechain=True, agentId=name)
        self.session = session

    def status(self, status, waiting_for=None, minute=None):
        """Its work does not end another subagent's wait."""
        if status != "busy" or self.session.waits in (None, self):
            self.session.status(status, waiting_for, self.minute if minute is None else minute)
            self.session.waits = self if status == "waiting" else None
        return self

    def finish(self, minute):
        self.reply(minute)
        if self.newer:
            return self.session.prompt(minute, "<task-notification>completed</task-notification>")
        return self.session.result(minute)


class ClaudeSession(Transcript):
    """It passes for `process`, which must have started by now. `root` is Claude Code's own folder."""

    def __init__(self, root, project, process, version=NEWER, name="first", headless=False):
        marks = {"isSidechain": False, "entrypoint": "sdk-cli" if headless else "cli"}
        super().__init__(folder_for(root, project) / f"{name}.jsonl", project, version, **marks)
        self._root, self._subagents = root, 0
        self._identity = {"sessionId": name, "version": version}
        self._identity |= {"pidDomain": OWN_DOMAIN} if self.newer else {}
        self.waits = None  # the subagent that does
        self.resume(process)

    def resume(self, process, elsewhere=None):
        """As --continue does: the same transcript, under another process."""
        self.process, self.pid_file = process, self._root / f"sessions/{process.pid}.json"
        self._identity |= {"pid": process.pid, "startedAt": int(time.time() * 1000)}
        self.project = elsewhere or self.project
        self._open_calls.clear()
        return self.status("idle")

    def status(self, status, waiting_for=None, minute=None):
        """A change is dated `minute`, or else as the last record is."""
        minute = self.minute if minute is None else minute
        if minute is not None and status != self._identity.get("status"):
            self._identity["statusUpdatedAt" if self.newer else "updatedAt"] = epoch(minute) * 1000
        return self.says_of_itself(status=status, waitingFor=waiting_for)

    def says_of_itself(self, **fields):
        self._identity |= {"cwd": normalize("NFC", str(self.project)), **fields}
        self.pid_file.parent.mkdir(parents=True, exist_ok=True)
        self.pid_file.write_text(json.dumps({key: value for key, value in self._identity.items() if value}))
        return self

    def open_dialog(self, minute):
        return self.status("waiting", "dialog open", minute)

    def move_to(self, folder):
        """As EnterWorktree and /cd do, taking the transcript along."""
        self.project, filed = folder, folder_for(self._root, folder)
        filed.mkdir(exist_ok=True)
        self.path = self.path.rename(filed / self.path.name)
        return self.bookkeeping("relocated").says_of_itself()

    def hand_over(self, minute, name):
        """/bg, as far as this process goes. Another takes it up as the session `name`."""
        return self.close(minute).record(minute, "continued-in", continuedInSessionId=name)

    def schedule_wake_up(self, minute, seconds):
        return self.use(minute, "ScheduleWakeup", delaySeconds=seconds, prompt="Go on")

    def schedule_job(self, minute, cron, job="job1", **given):
        return self.call(minute, "CronCreate", cron=cron, **given).result(minute, id=job)

    def started_as(self, agent):
        self._identity["agent"] = agent
        return self.bookkeeping("agent-setting", agentSetting=agent).status("idle")

    def command(self, minute, name, arguments=""):
        """A plugin's."""
        tags = f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"
        self.user(minute, f"{tags}\n<command-args>{arguments}</command-args>")
        return self.prompt(minute, [{"type": "text", "text": "The command's instructions."}], isMeta=True)

    def built_in(self, minute, name):
        """Such as /cost, which starts no turn."""
        self.user(minute, f"<command-name>/{name}</command-name>")
        return self.user(minute, "<local-command-stdout>Done</local-command-stdout>")

    def ask_question(self, minute):
        waiting_for = "input needed" if self.newer else "approve AskUserQuestion"
        self.call(minute, "AskUserQuestion", questions=[{"question": "RSS or Atom?"}])
        return self.status("waiting", waiting_for)

    def delegate(self, minute, prompt, agent="ralphharness:spec-executor", inside=".", description=""):
        """Returns the subagent. In the newer style the session's own turn ends at once."""
        self.call(minute, "Agent", subagent_type=agent, description=description, prompt=prompt)
        if self.newer:
            self.result(minute, "launched", status="async_launched").reply(minute)
            self.system(minute, "turn_duration", pendingBackgroundAgentCount=1)
        self._subagents += 1
        subagent = Subagent(self, f"a{self._subagents}", inside).prompt(minute, prompt)
        about = {"agentType": agent, "description": description}
        subagent.path.with_suffix(".meta.json").write_text(json.dumps(about))
        return subagent

    def end_turn(self, minute, status="idle", hook_said=None):
        self.reply(minute)
        if hook_said:
            said = {"type": "hook_success", "hookEvent": "Stop", "stderr": hook_said}
            self.record(minute, "attachment", attachment=said)
        self.system(minute, "stop_hook_summary", hookErrors=[]).system(minute, "turn_duration")
        return self.bookkeeping("last-prompt").status(status)

    def hook_continues(self, minute, feedback):
        self.reply(minute).user(minute, f"Stop hook feedback:\n{feedback}", isMeta=True)
        return self.system(minute, "stop_hook_summary", hookErrors=[feedback]).request(minute)

    def compact(self, minute):
        self.system(minute, "compact_boundary")
        return self.user(minute, "A summary of the work so far.", isCompactSummary=True)

    def clear(self, minute, name):
        """/clear. The older style's pid file goes on naming the first transcript."""
        if self.newer:
            self.close(minute)
            self._identity |= {"sessionId": name, "sessionSince": epoch(minute) * 1000}
        self.path = self.path.with_stem(name)
        return self.built_in(minute, "clear").status("idle")

    def interrupt(self, minute):
        suffix = " for tool use" if self._open_calls else ""
        while self._open_calls:
            self._close_call(minute, "Stopped.", is_error=True)
        self.user(minute, [{"type": "text", "text": f"[Request interrupted by user{suffix}]"}])
        return self.status("idle")

    def fail(self, minute, error, text="API Error", **fields):
        block = {"type": "text", "text": text}
        self.assistant(minute, block, "stop_sequence", isApiErrorMessage=True, error=error, **fields)
        return self.status("idle")

    def hit_limit(self, minute, words, resets=None):
        """`words` are such as "7pm (UTC)". Only the newer style also has the time, `resets`."""
        quota = {"quotaLimits": {"resetsAt": epoch(resets)}} if self.newer and resets else {}
        self.fail(minute, "rate_limit", f"You've hit your limit · resets {words}", **quota)
        return self if self.newer else self.status("waiting", "dialog open")

    def kill(self):
        """The pid file stays behind."""
        end_process(self.process)
        return self

    def close(self, minute):
        """The process leaves this transcript."""
        return self.bookkeeping("cost-state", startTime=epoch(0) * 1000, totalDuration=int(minute * 60_000))

    def exit(self, minute=None):
        """Its open calls are cut off afterwards."""
        minute = self.minute if minute is None else minute
        self.close(minute).pid_file.unlink()
        while self._open_calls:
            self._close_call(minute, "Cut off.", is_error=True)
        return self.kill()
