"""Picks values out of the command line's JSON, to compare with a table's."""

from functools import reduce

from tests.scenario import at, cli


def time_at(minute):
    """As the JSON gives times."""
    return f"{at(minute):%Y-%m-%dT%H:%M:%SZ}"


def runs_at(project, minute, *options):
    """By name."""
    runs = cli("status", project, "--json", "--now", time_at(minute), *options).json["runs"]
    return {run["name"]: run for run in runs}


def verdict_of(run):
    return f"{run['attention']} {run['cause']}"


def pick(document, paths):
    """The value at each dotted path."""
    return {path: reduce(dict.__getitem__, path.split("."), document) for path in paths}
