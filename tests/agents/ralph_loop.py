"""A ralph-loop run, written step by step, under a watcher."""

from reviewtop.watch.recorder import Recorder
from tests.format_samples import loop_file
from tests.project import Project
from tests.scenario import at, record

FILE, COMMAND = ".claude/ralph-loop.local.md", "ralph-loop:ralph-loop"


class Loop(Project):
    def __init__(self, root, claude=None, **keys):
        super().__init__(root)
        self.write(-9, "README.md", "Charts.\n")
        self.claude, self._keys, self._count = claude, {"session": "first"} | keys, 1
        self._watched = self.workspace()
        self._recorder = Recorder(self._watched.journal)
        self.write(0, FILE, loop_file(1, **self._keys))
        if claude:
            claude.command(0, COMMAND, "Chart the coast")

    def hook(self, minute, kind, content):
        self.claude.record(
            minute, "attachment", attachment={"type": kind, "hookEvent": "Stop", "content": content}
        )

    def goes_round(self, *minutes):
        for minute in minutes:
            self._count += 1
            self.write(minute, FILE, loop_file(self._count, **self._keys))
            if self.claude:
                self.claude.hook_continues(minute, "Chart the coast")
                self.hook(minute, "hook_system_message", f"🔄 Ralph iteration {self._count} | Go on")

    def look(self, minute):
        self._watched.refresh()
        return record(self._recorder, self._watched, at(minute))

    def ends(self, minute, reply="So far, so good.", said=None):
        (self.root / FILE).unlink()
        if self.claude:
            self.claude.reply(minute, reply).status("idle")
            self.hook(minute, "hook_success", said)

    def verdict(self, minute):
        run = self.run(minute)
        return f"{run['attention']} {run['cause']}"
