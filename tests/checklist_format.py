"""A whole format, as small as one can be: a plan in docs/, and a ledger of the steps done in .work/NAME/."""

import re

from msgspec.structs import replace

from reviewtop.io.files import folders_in
from reviewtop.io.lines import ref_to, split_lines
from reviewtop.runs.evidence import Placement
from reviewtop.runs.facts import Facts
from reviewtop.runs.files import Location, Parser
from reviewtop.runs.format import Format, Found
from reviewtop.runs.tasks import Task, TaskList


def parse_plan(text, file):
    lines = split_lines(text)
    steps = ((n, re.match(r"## Step (\d+): ", line)) for n, line in enumerate(lines))
    return [Task(step[1], "", step.end(), False, "", ref_to(file, lines, n)) for n, step in steps if step]


def parse_ledger(text, file):
    return set(re.findall(r"^done (\d+)$", text, re.MULTILINE))


class Checklist(Format):
    name = "checklist"
    parsers = {"plan": Parser(parse_plan), "ledger": Parser(parse_ledger)}  # noqa: RUF012

    def find(self, project, parts):
        runs = [
            Location(folder, {"plan": f"../../docs/{folder.name}.md", "ledger": "ledger.txt"}, ticks="ledger")
            for folder in folders_in(project / ".work")
        ]
        return Found(tuple((run, Placement(project)) for run in runs), roots=(project / ".work",))

    def facts(self, files, acts, settings):
        done = files.values.get("ledger", ())
        tasks = tuple(replace(task, done=task.id in done) for task in files.values.get("plan", ()))
        return Facts(files=files, tasks=TaskList(tasks), running="ledger" in files.present)
