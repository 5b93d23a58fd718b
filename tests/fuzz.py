"""Coverage-guided fuzzing of everything that reads a run. It needs `pip install atheris`.

    python -m tests.fuzz spec|chain CORPUS_FOLDER -max_total_time=600

An input's first byte picks one of the demo's files, and the rest replaces it. Keep each find as a test.
"""

import json
import os
import random
import re
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["reviewtop"]):
    from reviewtop.cli.output import dispute_json, run_json
    from reviewtop.demo.player import Player
    from reviewtop.formats.ralph.actions.bootstrap import prepare_bootstrap
    from reviewtop.journal.store import Journal
    from reviewtop.model.settings import Settings
    from reviewtop.runs.detail import HistoryQuery
    from reviewtop.watch.workspace import Workspace
    from tests.stage import DEMO_START

NOW = DEMO_START + timedelta(minutes=34)
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
JSON_VALUE = re.compile(rb'(?<=":) ?("[^"\n]*"|\d+|true|false|null)|\d{4}-\d\d-\d\dT[\d:.]+Z')
ODD_VALUES = [None, True, -1, 10**30, 1e308, "", "\x1b[2J", "\ud800", "²", [], [1], {}, {"a": []}]
ODD_TIMES = ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "1970-01-02T00:00+23:00"]


def mutate(data, max_size, seed):
    """Random bytes seldom leave JSON whole, so some changes swap one value for another."""
    chance, values = random.Random(seed), list(JSON_VALUE.finditer(data))
    if not values or chance.random() < 0.6:
        return data[:1] + atheris.Mutate(data[1:], max_size - 1)
    value = chance.choice(values)
    odd = json.dumps(chance.choice(ODD_VALUES + ODD_TIMES)) if value[1] else chance.choice(ODD_TIMES)
    other = odd.encode() if chance.random() < 0.6 else chance.choice(values)[0]
    return (data[: value.start()] + other + data[value.end() :])[:max_size]


def spec_outputs(folder):
    snapshot = Workspace([folder], Settings(), Journal()).read_once(NOW)
    case = snapshot.open(snapshot.runs[0]).case
    yield prepare_bootstrap(case).briefing
    yield from (check.detail for check in case.standing.outlook.checks)
    yield from run_outputs(folder.parents[1], folder.name)


def chain_outputs(folder):
    yield from run_outputs(folder.parent, None)


def run_outputs(project, name):
    workspace = Workspace([project], Settings(), Journal())
    workspace.narrow_to(name or "no spec")
    snapshot = workspace.read_once(NOW)
    assert not snapshot.problems
    for run in map(snapshot.open, snapshot.runs):
        assert "internal_error" not in [finding.code for finding in run.findings], run.findings
        yield from strings(run_json(run, NOW))
        yield from (step.detail for step in run.verdict.steps)
        history = run.history(HistoryQuery(NOW))
        yield from strings([dispute_json(dispute) for dispute in run.account(history, None).disputes])
        for event in history.events:
            yield from (event.text, event.agent, event.task, event.body)


def strings(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)
    elif isinstance(value, str):
        yield value


def main(scratch, kind, corpus, *options):
    for name in ("REVIEWTOP_STATE_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        os.environ[name] = str(scratch / name)
    scratch /= "shop"
    Player(scratch, DEMO_START).advance(NOW)
    (scratch / ".git").rename(scratch / "git")  # starting git would take most of the time
    place, outputs = {"spec": ("specs/auth-refresh", spec_outputs), "chain": (".ccb", chain_outputs)}[kind]
    originals = [(path, path.read_bytes()) for path in sorted((scratch / place).rglob("*")) if path.is_file()]
    Path(corpus).mkdir(exist_ok=True)
    for number, (_, contents) in enumerate(originals):
        Path(corpus, f"seed-{number}").write_bytes(bytes([number]) + contents)

    def try_one(data):
        path, original = originals[data[0] % len(originals) if data else 0]
        path.write_bytes(data[1:])
        for output in outputs(scratch / place):
            assert not CONTROL.search(output), (path.name, output)
        path.write_bytes(original)

    atheris.Setup([sys.argv[0], corpus, *options], try_one, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(Path(tempfile.mkdtemp(prefix="reviewtop-fuzz-")), *sys.argv[1:])
