"""The plugins that write spec runs, and what each one's stop hook obeys."""

from pathlib import Path

from msgspec import Struct


class Harness(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    plugins: tuple[str, ...]  # as enabledPlugins, slash commands and the settings file name it
    resume: str  # what a person types to start its loop again
    has_settings: bool = True
    specs_folder: str = "specs"
    pointer: str = "specs/.current-spec"
    movable_specs: bool = False  # specs_dirs moves the folder, and the pointer with it
    stops_at_iteration_limit: bool = True
    stops_at_fix_limit: bool = False
    quick_mode_continues: bool = False
    open_boxes_continue: bool = False
    has_newer_hook: bool = False  # which wants quick mode authorised, and prototypes ended
    stops_for_approval: bool = True
    reads_signals: bool = False  # and the chat

    @property
    def settings_files(self) -> tuple[str, ...]:
        return tuple(f".claude/{plugin}.local.md" for plugin in self.plugins if self.has_settings)

    @property
    def holds_by_flag(self) -> bool:
        return self.stops_for_approval and not self.reads_signals


RALPHHARNESS = Harness(
    name="ralphharness",
    title="RalphHarness",
    plugins=("ralphharness",),
    resume="/ralphharness:implement",
    movable_specs=True,
    stops_at_fix_limit=True,
    quick_mode_continues=True,
    reads_signals=True,
)
SMART_RALPH = Harness(
    name="smart-ralph",
    title="smart-ralph",
    plugins=("ralph-specum",),
    resume="/ralph-specum:implement",
    movable_specs=True,
    quick_mode_continues=True,
    open_boxes_continue=True,
    has_newer_hook=True,
)
CODEX = Harness(
    name="codex",
    title="smart-ralph for Codex",
    plugins=("ralph-specum-codex", "ralphharness-codex"),
    resume="$ralph-specum-implement",
    has_settings=False,
    stops_at_iteration_limit=False,
)
SPECKIT = Harness(
    name="speckit",
    title="ralph-speckit",
    plugins=("ralph-speckit", "ralphharness-speckit"),
    resume="/ralph-speckit:implement",
    specs_folder=".specify/specs",
    pointer=".specify/.current-feature",
    stops_for_approval=False,
)
HARNESSES = {harness.name: harness for harness in (RALPHHARNESS, SMART_RALPH, SPECKIT, CODEX)}


def is_speckit(folder: Path) -> bool:
    return str(folder.parent).endswith(SPECKIT.specs_folder)


def harness_of(plugin: str) -> Harness | None:
    return next((harness for harness in HARNESSES.values() if plugin in harness.plugins), None)
