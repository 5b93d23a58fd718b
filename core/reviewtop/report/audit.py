"""An audit as Markdown for a pull request: it names no command, key or folder of this machine."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from reviewtop.model.audit import Asked, Audit, Change, Item, Said, Subject
from reviewtop.model.commits import FileChange, diff_summary
from reviewtop.model.text import one_line
from reviewtop.model.word_diff import word_diff
from reviewtop.report.markdown import code, inert

CAVEAT = "Nothing here was run. A doubt is a reason to look, and a task without one has not been verified."
_MOST_FILES, _MOST_BRANCH_FILES, _MOST_COMMITS = 6, 60, 30
_WIDTH = 600
_FENCED = re.compile(r"```\w*\n([^`]*?)\s*```")


class AuditMarkdown:
    def __init__(self, audit: Audit, project: Path) -> None:
        self._audit = audit
        # Planners write whole paths, and so do git's complaints.
        folders = ((f"{project}/", ""), (str(project), "."), (f"{Path.home()}/", "~/"))
        self._local = [(folder, short) for folder, short in folders if folder.strip("/")]

    def lines(self) -> Iterator[str]:
        audit = self._audit
        yield f"# Audit of {self._text(audit.name)}\n\n**{self._text(audit.summary)}.** {CAVEAT}"
        if audit.not_checked:
            yield "\n## Not checked\n"
            yield from (f"- {self._text(gap)}" for gap in audit.not_checked)
        calm = [item for item in audit.items if not item.is_flagged]
        groups = {
            "Look at these first": [item for item in audit.items if item.is_flagged],
            "Not flagged": [item for item in calm if item.subject is Subject.TASK],
            "Deleted from the list": [item for item in calm if item.subject is Subject.DELETED],
        }
        for title, items in groups.items():
            if items:
                yield f"\n## {title}"
                yield from (line for item in items for line in self._item(item, "###"))
        rest = (item for item in calm if item.subject not in (Subject.TASK, Subject.DELETED))
        yield from (line for item in rest for line in self._item(item, "##"))

    def _item(self, item: Item, level: str) -> Iterator[str]:
        yield f"\n{level} {self._text(item.label)}\n"
        if item.objection:
            yield f"- **Objection:** {self._text(item.objection)}"
        yield from (f"- **In doubt:** {self._text(doubt.message)}" for doubt in item.doubts)
        yield from (line for part in item.asked for line in self._asked(part, item.has_criteria))
        for label, words in item.notes:
            yield f"- **{self._text(label or 'Note')}:** {self._text(words)}"
        yield from map(self._verdict, item.verdicts)
        if said := item.whole_story:
            where = f" ({code(item.ref.label)})" if item.ref else ""
            yield f"- {self._text(said)}{where}"
        yield from map(self._change, item.changes[:_MOST_COMMITS])
        if len(item.changes) > _MOST_COMMITS:
            yield f"- and {len(item.changes) - _MOST_COMMITS:,} more commits"
        if item.files:
            yield f"- {diff_summary(item.files)}"
            yield from (f"  - {file}" for file in _largest(item.files, _MOST_BRANCH_FILES))

    def _asked(self, part: Asked, has_criteria: bool) -> Iterator[str]:
        if part.is_criterion or part.was_reworded or (part.label == "Do" and not has_criteria):
            yield f"- **{part.label}:** {self._diff(part.first, part.at_tick)}"
        if part.changed_after_its_tick:
            yield f"  - After its tick: {self._diff(part.at_tick, part.now)}"

    def _diff(self, before: str, after: str) -> str:
        marks = {"kept": "", "removed": "~~", "added": "**"}
        pieces = word_diff(before, after)
        return " ".join(f"{marks[fate]}{self._text(text)}{marks[fate]}" for fate, text in pieces)

    def _verdict(self, said: Said) -> str:
        about = [f"{said.time:%Y-%m-%d %H:%M} UTC"] if said.time else []
        about += ["later edited away"] if said.erased else [code(said.ref.label)] if said.ref else []
        heading = f"- **Reviewed, {self._text(said.status)}**" + (f" ({', '.join(about)})" if about else "")
        return f"{heading}: {self._text(said.text)}" if said.text else heading

    def _change(self, change: Change) -> str:
        lead = "**After the review:** " if change.after_review else "" if change.is_its_own else "Later: "
        why = f"; {self._text(change.why)}" if lead else ""
        files = ", ".join(_largest(change.files, _MOST_FILES)) or "no files"
        return f"- {lead}{change.commit.sha[:7]} {self._text(change.commit.subject)} ({files}){why}"

    def _text(self, text: str) -> str:
        for folder, short in self._local:
            text = text.replace(folder, short)
        return inert(one_line(_FENCED.sub(r"`\1`", text), _WIDTH))


def _largest(files: Sequence[FileChange], most: int) -> list[str]:
    ranked = sorted(files, key=lambda file: -file.added - file.removed)
    shown = [f"{code(one_line(file.path))} +{file.added:,} -{file.removed:,}" for file in ranked[:most]]
    return shown + ([f"and {len(files) - most:,} more"] if len(files) > most else [])
