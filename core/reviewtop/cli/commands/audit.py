"""`audit`: every task's evidence, doubts first, as Markdown for a pull request or as JSON."""

from reviewtop.cli.context import Context, SlowProgress, with_context
from reviewtop.cli.options import ONE_RUN, command
from reviewtop.cli.output import doubt_json, print_document, run_json
from reviewtop.model.audit import Change, Item, Said
from reviewtop.model.commits import FileChange
from reviewtop.model.documents import Json, ref_json, time_json
from reviewtop.model.times import iso
from reviewtop.report.audit import AuditMarkdown
from reviewtop.watch.acknowledgements import acknowledged


@command("audit", "can I merge this? Each task's evidence, doubts first")
@ONE_RUN
@with_context
def audit(context: Context, as_json: bool) -> int:
    run, now = context.one_run(with_history=True)
    made = run.audit(SlowProgress())
    if as_json:
        print_document(
            {"now": iso(now)}
            | run_json(run, now, bool(acknowledged(context.workspace.marks, [run.summary])))
            | {
                "summary": made.summary,
                "in_doubt": [doubt_json(doubt) for item in made.items for doubt in item.doubts],
                "not_checked": made.not_checked,
                "items": list(map(_item_json, made.items)),
            }
        )
    else:
        print(*AuditMarkdown(made, run.project).lines(), sep="\n")
    return int(made.is_flagged)


def _item_json(item: Item) -> Json:
    return {
        "subject": item.subject.value,
        "id": item.id or None,
        "title": item.title,
        "done": item.done,
        "ref": ref_json(item.ref),
        "objection": item.objection or None,
        "doubts": list(map(doubt_json, item.doubts)),
        "review": item.review or None,
        "unreviewed": item.unreviewed,
        "asked": [
            {"label": a.label, "first": a.first, "at_tick": a.at_tick, "now": a.now} for a in item.asked
        ],
        "story": item.story or None,
        "notes": [{"label": label or None, "text": text} for label, text in item.notes],
        "verdicts": list(map(_verdict_json, item.verdicts)),
        "commits": list(map(_change_json, item.changes)),
        "files": list(map(_file_json, item.files)),
    }


def _verdict_json(said: Said) -> Json:
    when, ref = time_json(said.time), ref_json(said.ref)
    return {"status": said.status, "text": said.text, "time": when, "ref": ref, "erased": said.erased}


def _change_json(change: Change) -> Json:
    return {
        "commit": change.commit.sha,
        "time": iso(change.commit.time),
        "subject": change.commit.subject,
        "why": change.why or None,
        "own": change.is_its_own,
        "after_review": change.after_review,
        "files": list(map(_file_json, change.files)),
    }


def _file_json(file: FileChange) -> Json:
    return {"path": file.path, "added": file.added, "removed": file.removed}
