"""Applies what the user has said at --resume to a stored window, and refuses what it must not guess."""

import os
from dataclasses import replace

from cockpit.actions.maintenance.command import (
    NodeCommand,
    missing_variables,
    variables_used_by,
)
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.actions.shell_command import tells_no_outcome
from cockpit.analysis.window.timing import least_work_seconds
from cockpit.model.errors import BadInput, Refused, unknown
from cockpit.model.record import record
from cockpit.model.window import Expect, NodeStep, Phase, Stop, Window, WindowOptions, Work
from cockpit.present.words import handover as words
from cockpit.present.words import window_run as run_words
from cockpit.system.user import user_and_machine


@record
class Amendments:
    """An option that is None or empty stays as the window has it."""

    skip: tuple[str, ...] = ()
    done: tuple[str, ...] = ()
    redo: tuple[str, ...] = ()
    command: str = ""
    gates: tuple[str, ...] = ()
    expect: Expect | None = None
    timeout: float | None = None
    until: float | None = None
    allowed_outages: tuple[str, ...] = ()
    rebalance: bool = False
    probe_image: str = ""
    recording: str = ""


def is_at_work_here(stored: StoredWindow, step: NodeStep) -> bool:
    """True if the step's command was begun on this machine, whose files tell what has become of it."""
    return step.phase is Phase.WORKING and step.work_ran_for == stored.custodian


def has_unknown_outcome(store: WindowStore, stored: StoredWindow, step: NodeStep) -> bool:
    """True if the step's command was killed here, or began on a machine that did not tell how it ended."""
    if stored.options.work is not Work.COMMAND or step.phase is not Phase.WORKING or step.skipped:
        return False
    if is_at_work_here(stored, step):
        return _command(store, step).was_cut_off
    return tells_no_outcome(step.exit_code)


def needs_command(store: WindowStore, stored: StoredWindow) -> bool:
    """True if the window has yet to start its command for some node."""
    if stored.options.work is not Work.COMMAND:
        return False
    open_steps = (step for step in stored.window.unfinished if not (step.work_ended or step.skipped))
    return any(
        not (is_at_work_here(stored, step) and _command(store, step).exit_code == 0) for step in open_steps
    )


def work_notes(store: WindowStore, stored: StoredWindow) -> list[str]:
    """Says what has become of the work that was under way."""
    notes = []
    for step in stored.window.unfinished if stored.options.work is Work.COMMAND else ():
        if step.phase is not Phase.WORKING:
            continue
        if is_at_work_here(stored, step):
            command = _command(store, step)
            notes.append(run_words.cut_off_text(step, command.running, command.exit_code, str(command.log)))
        else:
            notes.append(words.work_elsewhere_text(step))
    return notes


def picked_up(window: Window, now: float) -> Window:
    """Returns the window as this user's, and as running again after the time for which it stood still."""
    stood_since, steps = min(now, window.ended or window.last_seen or now), window.steps
    if (hold := window.wait) and hold.awaited.is_hold:  # Its owner was killed during this hold.
        kept = replace(hold, opened=stood_since)
        steps = tuple(replace(s, gates=(*s.gates, kept)) if s.node in hold.nodes else s for s in steps)
    return replace(
        window,
        steps=steps,
        owners=tuple(dict.fromkeys([*window.owners, user_and_machine()])),
        stops=(*window.stops, Stop(stood_since, now)),
        last_seen=now,
        ending=None,
        ended=None,
        problem="",
        paused=False,
        pause_asked_by="",
        wait=None,
        left_changed=None,
    )


def amended(store: WindowStore, stored: StoredWindow, given: Amendments, now: float) -> StoredWindow:
    """Returns the window as it is to go on. It writes nothing."""
    _require_open_nodes(store, stored, given)
    undecided = [
        step.node
        for step in stored.window.steps
        if has_unknown_outcome(store, stored, step)
        and step.node not in (*given.skip, *given.done, *given.redo)
    ]
    if undecided:
        raise Refused(words.undecided_text(undecided))
    before = stored.window
    if given.command and before.work is Work.NOTHING and any(step.work_began for step in before.steps):
        raise BadInput(words.DRILL_TAKES_NO_COMMAND)
    options = stored.options
    # A time that has passed, or for which the window has paused already, would only stop it again.
    if (options.until or 0) <= now or (before.paused and not before.pause_asked_by):
        options = replace(options, until=None)
    options, window = _options(options, given), picked_up(before, now)
    window = replace(
        window,
        steps=tuple(_step(step, given, now) for step in window.steps),
        least_work_seconds=least_work_seconds(options),
        work=options.work,
        rules=options.rules,
        until=options.until,
        gate_commands=len(options.gates),
        resumes=window.resumes + 1,
        losses=tuple(replace(loss, problem=run_words.RESUMED_GAP, failing=None) for loss in window.losses),
    )
    variables = variables_used_by(given.command) if given.command else stored.variables
    recording = stored.recording or given.recording
    stored = replace(stored, window=window, options=options, variables=variables, recording=recording)
    _require_commands(store, stored)
    return stored


def _options(options: WindowOptions, given: Amendments) -> WindowOptions:
    allowed = tuple(dict.fromkeys([*options.rules.allowed_outages, *given.allowed_outages]))
    if given.command:
        options = replace(options, work=Work.COMMAND, command=given.command, folder=os.getcwd())
    return replace(
        options,
        rules=replace(options.rules, allowed_outages=allowed),
        folder=options.folder or os.getcwd(),
        gates=given.gates or options.gates,
        expect=given.expect or options.expect,
        timeout=options.timeout if given.timeout is None else given.timeout,
        until=given.until or options.until,
        rebalance=options.rebalance or given.rebalance,
        probe_image=options.probe_image or given.probe_image,
    )


def _step(step: NodeStep, given: Amendments, now: float) -> NodeStep:
    if step.node in given.skip:
        return replace(step, skipped=True, failed=False)
    if step.node in given.done and step.phase is Phase.NOT_STARTED:
        return replace(step, phase=Phase.DONE, marked_done=True, skipped=False)
    if step.node in given.done:
        phase = step.phase if step.phase.reached(Phase.RETURNING) else Phase.RETURNING
        return replace(
            step,
            phase=phase,
            marked_done=True,
            skipped=False,
            failed=False,
            work_ended=step.work_ended or now,
        )
    if step.node in given.redo:
        # Its work stays begun, so that no brake keeps it from mending what the first try has broken.
        return replace(
            step, phase=Phase.REPLACING, work_ended=None, exit_code=None, skipped=False, marked_done=False
        )
    return step


def _require_open_nodes(store: WindowStore, stored: StoredWindow, given: Amendments) -> None:
    named, steps = [*given.skip, *given.done, *given.redo], {step.node: step for step in stored.window.steps}
    for name in named:
        if name not in steps:
            raise unknown("node", name, steps, "this window")
        step = steps[name]
        if sum(name in names for names in (given.skip, given.done, given.redo)) > 1:
            raise BadInput(f"give {name} to only one of --skip, --done and --redo")
        if step.phase is Phase.DONE:
            raise BadInput(f"the window has finished with {name} already")
        if name in given.redo and not step.work_began:
            raise BadInput(f"the work on {name} has not begun, so there is nothing to do again")
        if is_at_work_here(stored, step) and _command(store, step).running:
            raise Refused(f"the command for {name} is still running. Wait for it, or end it with --abort")


def _require_commands(store: WindowStore, stored: StoredWindow) -> None:
    options = stored.options
    if needs_command(store, stored):
        if not options.command:
            raise BadInput(words.COMMAND_IS_NOT_KEPT)
        if missing := missing_variables(options.command, stored.variables):
            raise BadInput(run_words.missing_variables_text(missing))
    if not all(options.gates) and any(not step.work_began for step in stored.window.unfinished):
        raise BadInput(words.gates_are_not_kept_text(len(options.gates)))


def _command(store: WindowStore, step: NodeStep) -> NodeCommand:
    return NodeCommand(store.work_folder, step.node)
