"""Infers which plugin runs a spec."""

from collections.abc import Iterator

from msgspec import Struct

from reviewtop.formats.ralph.facts import facts_of
from reviewtop.formats.ralph.parse.files import CHAT, REVIEWS, SIGNALS, SpecFiles
from reviewtop.formats.ralph.parse.harnesses import (
    CODEX,
    HARNESSES,
    RALPHHARNESS,
    SMART_RALPH,
    SPECKIT,
    Harness,
    harness_of,
    is_speckit,
)
from reviewtop.formats.ralph.plugins import hooks_of
from reviewtop.model.agents import Role
from reviewtop.model.settings import Settings
from reviewtop.model.verdict import Ref, Step
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.tasks import role


class HarnessGuess(Struct, frozen=True):
    candidates: tuple[Harness, ...]
    evidence: str
    ref: Ref | None = None
    inferred: bool = True
    rival: str = ""  # a weaker clue that names another plugin

    @property
    def known(self) -> Harness | None:
        return self.candidates[0] if len(self.candidates) == 1 else None

    @property
    def name(self) -> str | None:
        return self.known.name if self.known else None

    @property
    def may_read_signals(self) -> bool:
        return any(harness.reads_signals for harness in self.candidates)

    @property
    def resume(self) -> str:
        """Completes "Resume it ..."."""
        return f"with {self.known.resume}" if self.known else "with the plugin's implement command"

    @property
    def doubt(self) -> str:
        """For the preview of a write."""
        return (
            f"It is taken for {self.known.title}, as {self.evidence}. {self.rival}"
            if self.known and self.rival
            else ""
        )

    @property
    def step(self) -> Step:
        detail = f"{self.known.title}: {self.evidence}" if self.known else self.evidence
        detail += f". {self.rival}" if self.rival else ""
        rule = "Each plugin's loop obeys different things. --harness, or harness in config.toml, settles it."
        refs = (self.ref,) if self.ref else ()
        return Step("Harness known?", self.known is not None, detail, refs, rule, self.inferred, hoped=None)


def guess_harness(evidence: Evidence, settings: Settings) -> HarnessGuess:
    if settings.harness:
        return HarnessGuess((HARNESSES[settings.harness],), "you said so", inferred=False)
    unknown = HarnessGuess((RALPHHARNESS, SMART_RALPH, CODEX), "nothing here tells the plugins apart")
    return next(_clues(evidence), unknown)


def _clues(evidence: Evidence) -> Iterator[HarnessGuess]:
    """Strongest first: what runs it now, then what it wrote, then what is installed."""
    files, executor = facts_of(evidence).files, evidence.agent(Role.EXECUTOR)
    if is_speckit(files.folder):
        yield HarnessGuess((SPECKIT,), f"the run is in {SPECKIT.specs_folder}", inferred=False)
    if executor and not executor.role_guessed:
        if executor.program == "codex":
            yield HarnessGuess((CODEX,), "its executor is a Codex session")
        if harness := harness_of(executor.plugin):
            yield HarnessGuess((harness,), f"its executor ran a command of {executor.plugin}")
    installed = {
        hook.harness: hook.installed_by
        for hook in hooks_of(evidence.place)
        if hook.installed_by and hook.harness is not SPECKIT
    }
    rival = _rival(installed)
    if files.state and (key := files.state.ralphharness_key):
        yield HarnessGuess((RALPHHARNESS,), f"the state file has {key}", files.state.ref(key), rival=rival)
    for name in _files_of_ralphharness(files):
        yield HarnessGuess((RALPHHARNESS,), f"only it writes {name}", files.ref(name), rival=rival)
    if installed:
        refs = list(filter(None, installed.values()))
        said = f"{refs[0].label} sets it up" if len(refs) == 1 else "several plugins are set up here"
        yield HarnessGuess(tuple(installed), said, refs[0])


def _rival(installed: dict[Harness, Ref]) -> str:
    """What speaks against RalphHarness, whose files a person or another reviewer may have written too."""
    if not installed or RALPHHARNESS in installed:
        return ""
    titles = " and ".join(harness.title for harness in installed)
    options = " or ".join(f"--harness {harness.name}" for harness in installed)
    label = next(iter(installed.values())).label
    return f"But the project sets up only {titles} ({label}): if that runs it, give {options}."


def _files_of_ralphharness(files: SpecFiles) -> Iterator[str]:
    """Less those that a person's hold or message made."""
    writers = {
        SIGNALS: [event.sender for event in (*files.signals.events, *files.signals.heartbeats.newest(1))],
        CHAT: [message.writer for message in files.chat.messages],
        REVIEWS: [],
    }
    for name, senders in writers.items():
        if name in files.present and (not senders or any(role(sender) != "human" for sender in senders)):
            yield name
