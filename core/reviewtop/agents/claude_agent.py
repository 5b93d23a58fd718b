"""The agent that a Claude Code conversation's transcripts and its process add up to."""

from reviewtop.agents.claude_lineage import Lineage, is_stale, was_handed_over
from reviewtop.agents.claude_notes import Last
from reviewtop.agents.claude_pids import PidFile
from reviewtop.agents.claude_state import FAILURES, State, last_record, state_of, went_to_work
from reviewtop.agents.folders import real_folder
from reviewtop.agents.jobs import standing_jobs
from reviewtop.agents.look import Look
from reviewtop.agents.notes import Part, inherited_part
from reviewtop.agents.processes import Life
from reviewtop.model.agents import IN_TURN, Agent, AgentState, Reason, Role
from reviewtop.model.times import EARLIEST


def pid_file_of(lineage: Lineage) -> PidFile | None:
    return lineage[0].file or next((session.file for session in lineage if is_stale(session)), None)


def part_of(lineage: Lineage) -> Part:
    notes, file = lineage[0].notes, pid_file_of(lineage)
    if file and (reviewer := notes.reviewer_named(file.agent)):
        return Part(Role.REVIEWER, f"it was started as {reviewer}")
    part = inherited_part([session.notes for session in lineage])
    # After /clear a person may go on to something else.
    cleared = notes.cleared_at or (notes.last is Last.NOTHING and not was_handed_over(lineage))
    if part.role and part != notes.part and cleared:
        return Part(part.role, f"before /clear, {part.evidence}", guessed=True)
    return part


def folders_of(lineage: Lineage) -> tuple[str, ...]:
    """Newest first. It may have been resumed elsewhere, or have moved to a worktree."""
    file = pid_file_of(lineage)
    earlier = (folder for each in lineage for folder in (each.home, real_folder(each.notes.first_cwd)))
    return tuple(dict.fromkeys(filter(None, (file.cwd if file else "", *earlier))))


def claude_agent(lineage: Lineage, look: Look) -> Agent:
    session, file, part = lineage[0], pid_file_of(lineage), part_of(lineage)
    main, life = session.notes, session.life(file, look)
    began = main.first_event or EARLIEST
    subagents = [tail.notes for each in lineage[:2] for tail in each.subagents.values()]
    subagents = sorted((s for s in subagents if last_record(s) >= began), key=last_record, reverse=True)
    # A wake-up outlasts /clear. After another turn, it may have been called off.
    last_turn = next((each.notes for each in lineage if each.notes.last is not Last.NOTHING), main)
    found = state_of(main, subagents, last_turn.wake_ups, file, look)
    rests = found.state is AgentState.TURN_ENDED and found.reason is None
    if main.headless and main.exited_on_error:
        # A shell loop resumes it for ever. Only a reply shows that it is working again.
        life, found = Life.DEAD, State(AgentState.GONE, Reason.ERROR)
    elif life is Life.DEAD:
        exited = Reason.ERROR if main.headless and main.last in FAILURES else Reason.EXITED
        # A pid file may be left over from an earlier process, which was killed.
        found = State(AgentState.GONE, None if file and not main.closed_at else exited, tool=found.tool)
    elif life is Life.SUSPENDED:
        found = State(AgentState.WAITING, Reason.SUSPENDED, tool=found.tool)
    everyone = [*(each.notes for each in lineage), *subagents]
    recorded = [notes.last_event for notes in everyone if notes.last_event]
    last_event = max(filter(None, (*recorded, went_to_work(file, look)))) if recorded else None
    folders = folders_of(lineage)
    files = [each for each in (file, *(each.last_file for each in lineage)) if each]
    jobs = standing_jobs(
        [*((each.id, each.notes.jobs) for each in lineage), *((session.id, s.jobs) for s in subagents)]
    )
    return Agent(
        program="claude",
        session=session.id,
        cwd=folders[0],
        folders=folders,
        state=found.state,
        reason=found.reason,
        alive=life.alive,
        last_event=last_event,
        since=found.since or last_event or (file.status_at if file else None),
        tool=found.tool,
        resets_at=main.resets_at if found.state is AgentState.LIMITED else None,
        wakes_at=found.wakes_at,
        hook_let_go=main.hook_let_go,
        headless=main.headless,
        delegates_in_background=any(notes.delegates_in_background for notes in everyone),
        recorded=bool(recorded),
        pid=files[0].pid if file or (files and life.alive) else None,
        pane=next((each.pane for each in files if each.pane), None) if file or life.alive else None,
        role=part.role,
        role_evidence=part.evidence,
        role_guessed=part.guessed,
        plugin=next((notes.plugin for notes in everyone if notes.plugin), ""),
        jobs=jobs,
        had_rested=rests if life is Life.DEAD else None,
        delegate=session.delegate if jobs and found.state in IN_TURN and not found.wakes_at else None,
        clues=tuple(
            clue for notes in (main, *subagents[:1], *everyone[1 : len(lineage)]) for clue in notes.clues
        ),
    )
