"""Follows which run of each format a session has taken up. Only names, paths and times are kept."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace

from reviewtop.model.agents import ClueKind, Clues
from reviewtop.model.jobs import Job, Lap, claim_mark
from reviewtop.model.times import EARLIEST

_MOST_NAMES, _MOST_LAPS, _MOST_FILES = 8, 20, 8
_SEARCHED = 4000
_NAME = re.compile(r"[\w.+-]{1,200}")
_CHECKED = re.compile(r"\[[xX]\\*\]")
_EDITS_IN_PLACE = re.compile(
    r"\b(?:sed|perl)\s+(?:-\w+\s+)*(?:-\w*i|--in-place)|\.write|apply_patch|>\s*\S+\.md"
)


def checks_a_box(before: str, after: str) -> bool:
    return len(_CHECKED.findall(after)) > len(_CHECKED.findall(before))


class Jobs:
    def __init__(self, known: Sequence[Clues]) -> None:
        self._known = [(clues.format, clues.hiring) for clues in known if clues.hiring]
        self.by_format: dict[str, Job] = {}
        self.time: datetime | None = None  # of the record in hand

    @property
    def landmarks(self) -> tuple[bytes, ...]:
        """Of an edit to a list, as Claude Code records one."""
        lists = {hiring.ticked for _, hiring in self._known if hiring.ticked and not self.by_format}
        return tuple(f'{name}","old_string"'.encode() for name in lists)

    @property
    def is_planning(self) -> bool:
        return any(not job.tie for job in self.by_format.values())

    def knows(self, command: str) -> bool:
        return any(hiring.starts.fullmatch(command) for _, hiring in self._known)

    def ran(self, command: str, arguments: str | None) -> None:
        """With None for `arguments`, a reply merely credits the command."""
        for format, hiring in self._known if command else ():
            if hiring.starts.fullmatch(command) and (arguments is not None or format not in self.by_format):
                first = next(iter((arguments or "").split()), "").strip("\"'`@") if hiring.run else ""
                runs = tuple(_names(hiring.run, first) or _NAME.findall(first)[:1])
                job = Job(format=format, runs=runs, sure=len(runs))
                laps = (Lap(1, self.time),) if hiring.lap and self.time and arguments is not None else ()
                self._take(replace(job, laps=laps), ClueKind.COMMAND, f"it ran {command}")
            elif hiring.ends and arguments is not None and hiring.ends.fullmatch(command):
                self.by_format[format] = Job(format=format, time=self.time)
        self._note_ending(command if arguments is not None else "")

    def touched(self, path: str, writes: bool = False, ticks: bool = False) -> None:
        """`path` may be a whole shell command, unless it `writes`."""
        for format, hiring in self._known if path else ():
            job, names = self.by_format.get(format), _names(hiring.run, path)
            if hiring.keeps:
                self._leads(format, hiring.keeps, f"> {path}" if writes else path, ClueKind.WRITE)
            elif names and ticks and hiring.ticked and hiring.ticked in path:
                ticked = Job(format=format, runs=(names[-1],), sure=1, settled=True)
                if job and job.tie == ClueKind.COMMAND and (not job.sure or names[-1] in job.runs):
                    self._take(ticked, ClueKind.COMMAND, job.evidence)
                else:
                    self._take(ticked, ClueKind.TICK, f"it checks boxes in {hiring.ticked}")
            elif job and job.tie == ClueKind.COMMAND and names:
                runs = tuple(dict.fromkeys((*job.runs, *names)))[:_MOST_NAMES]
                self.by_format[format] = replace(job, runs=runs, settled=True)
            elif job and job.laps and writes and not job.ending:
                files = tuple(dict.fromkeys((*job.laps[-1].files, path)))[:_MOST_FILES]
                self.by_format[format] = replace(
                    job, laps=(*job.laps[:-1], replace(job.laps[-1], files=files))
                )

    def delegated(self, prompt: str) -> None:
        for format, hiring in self._known:
            self._leads(format, hiring.hands_out, prompt, ClueKind.DELEGATION)

    def _leads(self, format: str, pattern: str, text: str, tie: ClueKind, settles: bool = True) -> None:
        if pattern and (names := _names(re.compile(pattern), text)):
            job = Job(format=format, runs=(names[-1],), sure=1, settled=settles)
            self._take(job, tie, "it leads the run")

    def ran_shell(self, command: str) -> None:
        for format, hiring in self._known:
            if not ((job := self.by_format.get(format)) and job.settled and not job.ending):
                self._leads(format, hiring.scripts, command, ClueKind.COMMAND, settles=False)
        self.touched(command, ticks=bool(_CHECKED.search(command) and _EDITS_IN_PLACE.search(command)))

    def was_busy(self) -> None:
        for format, job in self.by_format.items():
            if job.laps and not (job.ending or job.laps[-1].busy):
                self.by_format[format] = replace(job, laps=(*job.laps[:-1], replace(job.laps[-1], busy=True)))

    def replied(self, text: str) -> None:
        for format, hiring in self._known:
            if hiring.claim and (job := self.by_format.get(format)) and not job.ending:
                said = hiring.claim.search(text[-_SEARCHED:])
                self.by_format[format] = replace(job, claim=claim_mark(said[1]) if said else None)

    def hook_said(self, text: str) -> None:
        for format, hiring in self._known:
            if hiring.lap and self.time and (said := hiring.lap.match(text)):
                job, number = self.by_format.get(format), int(said[1])
                earlier = [lap for lap in job.laps if lap.number <= number] if job and not job.ending else []
                laps = (*earlier, Lap(number, self.time))[-_MOST_LAPS:]
                self._take(Job(format=format, laps=laps), ClueKind.HOOK, "the stop hook sends it on")
                return  # the message quotes the person, who may have used an ending's words
        self._note_ending(text)

    def _note_ending(self, text: str) -> None:
        for format, hiring in self._known if text else ():
            if ending := next((word for sign, word in hiring.endings if sign in text[:80]), ""):
                job = self.by_format.get(format)
                if job and not job.ending:
                    self.by_format[format] = replace(job, ending=ending, time=self.time)

    def _take(self, job: Job, tie: ClueKind, evidence: str) -> None:
        self.by_format[job.format] = replace(job, tie=tie.value, evidence=evidence, time=self.time)


def standing_jobs(records: Iterable[tuple[str, Jobs]]) -> tuple[Job, ...]:
    """The latest word on each format, in a conversation's transcripts. Each comes with its session's id."""
    jobs = [replace(job, session=session) for session, each in records for job in each.by_format.values()]
    latest = {job.format: job for job in sorted(jobs, key=lambda job: job.time or EARLIEST)}
    return tuple(job for job in latest.values() if job.tie)


def _names(pattern: re.Pattern[str] | None, text: str) -> list[str]:
    return [found[found.lastindex or 0] for found in pattern.finditer(text)] if pattern else []
