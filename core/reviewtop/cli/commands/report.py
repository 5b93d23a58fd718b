"""`report`: a digest of runs, as Markdown fit for a pull request or as JSON."""

import sys

from msgspec.structs import replace

from reviewtop.cli.context import Context, SlowProgress, with_context
from reviewtop.cli.options import JSON, JUDGING, NOW, PATHS, SINCE, command, run_option, together
from reviewtop.cli.output import dispute_json, doubt_json, print_document, run_json, warn
from reviewtop.model.documents import Json, event_json, ref_json, time_json
from reviewtop.model.times import iso
from reviewtop.report.digest import make_digest
from reviewtop.report.markdown import section_lines
from reviewtop.report.text import DigestText
from reviewtop.runs.detail import Account
from reviewtop.watch.discovery import is_in_a_project


@command("report", "a digest of what happened, for a pull request")
@together(PATHS, JSON, NOW, SINCE, JUDGING, run_option("only this run (default: all of them)"))
@with_context
def report(context: Context, as_json: bool) -> int:
    if is_in_a_project():  # a report is pasted where other projects have no place
        context.keep_to_here()
    wanted = {"documents": as_json, "accounts": True, "since": context.since, "run": context.run_name}
    snapshot = context.snapshot(opens_all=context.since is None, with_history=True, **wanted)
    if context.run_name is not None or not snapshot.runs:
        snapshot = replace(snapshot, runs=(snapshot.pick(context.run_name),))
    digest = make_digest(snapshot, context.since, SlowProgress())
    warn(problem.message for problem in snapshot.problems)
    if as_json:
        print_document(
            {
                "now": iso(digest.now),
                "since": time_json(digest.since),
                "runs": [
                    run_json(chapter.run, digest.now, chapter.run.id in snapshot.acknowledged)
                    | _account_json(chapter.account)
                    for chapter in digest.chapters
                ],
                "quiet": [
                    {
                        "name": run.name,
                        "id": run.id,
                        "host": run.host,
                        "attention": run.conclusion.attention.value,
                    }
                    for _, run in digest.quiet
                ],
            }
        )
        return 0
    text = DigestText(digest, in_utc=not sys.stdout.isatty())  # in a pull request, no zone is local
    print(f"# Run report, {text.period}")
    if text.totals:
        print(f"\n{text.totals}.")
    for section in text.sections():
        print(*section_lines(section), sep="\n")
    return 0


def _account_json(account: Account) -> Json:
    return {
        "finished": [event_json(tick) for tick in account.finished],
        "commits": [event_json(commit) | {"commit": commit.body} for commit in account.commits],
        "later_changes": [event_json(commit) | {"commit": commit.body} for commit in account.later],
        "disputes": [dispute_json(dispute) for dispute in account.disputes],
        "standstills": [
            {"start": iso(stop.start), "end": time_json(stop.end), "cause": stop.cause, "why": stop.why}
            for stop in account.standstills
        ],
        "in_doubt": list(map(doubt_json, account.doubts)),
        "left": [{"id": task.id, "title": task.title, "ref": ref_json(task.ref)} for task in account.left],
    }
