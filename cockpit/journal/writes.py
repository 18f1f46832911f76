"""Keeps the list of writes, and what is learnt of each afterwards."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cockpit.model.action import Verb
from cockpit.model.history import StuckCause, Write

Writes = tuple[Write, ...]

ROLLOUTS = (Verb.SET_IMAGE, Verb.UNDO, Verb.RESTART, Verb.APPLY, Verb.PATCH)
CHANGES = (*ROLLOUTS, Verb.SCALE, Verb.PAUSE, Verb.RESUME)  # to a workload


def ended(writes: Writes, label: str, outcome: str, ok: bool) -> Writes:
    return tuple(
        replace(w, outcome=outcome, ok=ok) if w.label == label and w.ok is None else w for w in writes
    )


def rollout_began(writes: Writes) -> Writes:
    return _latest(writes, lambda w: w.action.verb in ROLLOUTS and w.ok is not False, rolled_out=False)


def rollout_stuck(writes: Writes, cause: StuckCause) -> Writes:
    return _latest(writes, _began_one, stuck=cause)


def rollout_completed(writes: Writes) -> Writes:
    return _latest(writes, _began_one, rolled_out=True)


def carried_over(writes: Writes) -> Writes:
    """Returns the writes that outlast a switch of workload: those that still run, and node stops."""
    return tuple(write for write in writes if write.ok is None or write.action.verb is Verb.STOP_NODE)


def _began_one(write: Write) -> bool:
    return write.rolled_out is not None


def _latest(writes: Writes, matches: Callable[[Write], bool], **fields: Any) -> Writes:
    latest = next(filter(matches, reversed(writes)), None)
    return tuple(replace(write, **fields) if write is latest else write for write in writes)
