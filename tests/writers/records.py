"""What the agents' records have in common."""

import json

from tests.scenario import at


def stamp(minute):
    return at(minute).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def epoch(minute):
    return int(at(minute).timestamp())


def append_record(path, record):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(record, ensure_ascii=False) + "\n")


def end_process(process):
    process.kill()
    process.wait()
