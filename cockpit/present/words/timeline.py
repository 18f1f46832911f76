"""Words each entry of the timeline."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from cockpit.model.history import HPA_MANAGER, Entry, Happened, Scaling
from cockpit.model.pod import Taint
from cockpit.model.probing import Load, NodeTest
from cockpit.model.snapshot import Check
from cockpit.model.text import count
from cockpit.present.words.amounts import rate_text
from cockpit.present.words.forecast import miss_text
from cockpit.present.words.loss import burst_text, terminating_text
from cockpit.present.words.placement import short_key
from cockpit.present.words.rollout import overwrite_text


class Topic(Enum):
    POD = auto()
    ENDPOINT = auto()
    NODE = auto()
    HPA = auto()
    ROLLOUT = auto()
    WRITE = auto()
    FAILURE = auto()
    NOTE = auto()


def _tainted(about: tuple[str, Taint]) -> str:
    node, taint = about
    return f"{node} tainted {short_key(taint.key)}:{taint.effect}"


def _stopped(test: NodeTest) -> str:
    return f"{test.node} stopped, with {count(len(test.pods), 'Pod')} of this workload"


def _scaled(scaling: Scaling) -> str:
    by = {HPA_MANAGER: " by the HPA", "": ""}.get(scaling.by, f" by {scaling.by}")
    return f"replicas {scaling.before} → {scaling.after}{by}"


def _load(load: Load | None) -> str:
    return f"load on: {rate_text(load.rate)} to {load.path}" if load else "load off"


def _checked(check: Check) -> str:
    return f"✓ {check.text}" if check.ok else f"× failed: {check.text}"


# {0} is what the entry is about.
_LINES: dict[Happened, tuple[Topic, str | Callable[[Any], str]]] = {
    Happened.POD_CREATED: (Topic.POD, "{0.name} created"),
    Happened.POD_READY: (Topic.POD, "{0.name} is Ready on {0.node}"),
    Happened.POD_UNREADY: (Topic.POD, "{0.name} is no longer Ready"),
    Happened.POD_RESTARTED: (Topic.POD, "{0.name} restarted"),
    Happened.POD_TROUBLED: (Topic.POD, "{0.name} is {0.status}"),
    Happened.POD_UNSCHEDULABLE: (Topic.POD, "{0.name} cannot be scheduled"),
    Happened.POD_TERMINATING: (Topic.POD, terminating_text),
    Happened.POD_GONE: (Topic.POD, "{0.name} is gone"),
    Happened.POD_ORPHANED: (Topic.POD, "{0.name} has lost its owner"),
    Happened.POD_ADOPTED: (Topic.POD, "{0.name} was adopted by {0.owner.kind} {0.owner.name}"),
    Happened.ENDPOINT_READY: (Topic.ENDPOINT, "endpoint {0} is ready"),
    Happened.ENDPOINT_UNREADY: (Topic.ENDPOINT, "endpoint {0} is not ready"),
    Happened.LAST_ENDPOINT_UNREADY: (Topic.ENDPOINT, "endpoint {0} is not ready"),
    Happened.NODE_READY: (Topic.NODE, "{0} is Ready"),
    Happened.NODE_NOT_READY: (Topic.NODE, "{0} is NotReady"),
    Happened.NODE_CORDONED: (Topic.NODE, "{0} cordoned"),
    Happened.NODE_UNCORDONED: (Topic.NODE, "{0} uncordoned"),
    Happened.NODE_STARTED: (Topic.NODE, "{0} started"),
    Happened.NODE_TAINTED: (Topic.NODE, _tainted),
    Happened.NODE_STOPPED: (Topic.NODE, _stopped),
    Happened.WORKLOAD_DELETED: (Topic.ROLLOUT, "{0} was deleted"),
    Happened.SCALED: (Topic.HPA, _scaled),
    Happened.FORECAST_MISSED: (Topic.HPA, lambda scored: f"forecast missed: {miss_text(scored)}"),
    Happened.ROLLOUT_BEGAN: (Topic.ROLLOUT, "rollout of {0} began"),
    Happened.ROLLOUT_STUCK: (Topic.ROLLOUT, "rollout stuck: {0}"),
    Happened.NEW_PODS_AVAILABLE: (Topic.ROLLOUT, "new Pods available after {0:.1f} s"),
    Happened.OLD_PODS_GONE: (Topic.ROLLOUT, "old Pods gone after {0:.1f} s"),
    Happened.OVERWRITTEN: (Topic.FAILURE, overwrite_text),
    Happened.WRITE_BEGAN: (Topic.WRITE, "{0.label}"),
    Happened.WRITE_FAILED: (Topic.FAILURE, "{0.label}: {0.outcome}"),
    Happened.DONE_ELSEWHERE: (Topic.WRITE, "{0.label}"),
    Happened.SWITCHED: (Topic.WRITE, "switched to {0.full_name}"),
    Happened.PROBER_STARTED: (Topic.NOTE, "prober on: {0.name}"),
    Happened.PROBER_STOPPED: (
        Topic.NOTE,
        lambda problem: f"prober off: {problem}" if problem else "prober off",
    ),
    Happened.LOAD_CHANGED: (Topic.NOTE, _load),
    Happened.REQUESTS_LOST: (Topic.FAILURE, burst_text),
    Happened.CHECKED: (Topic.NOTE, _checked),
    Happened.NOTED: (Topic.NOTE, "{0}"),
}


def topic_of(entry: Entry) -> Topic:
    if isinstance(entry.about, Check) and not entry.about.ok:
        return Topic.FAILURE
    return _LINES[entry.happened][0]


def entry_text(entry: Entry) -> str:
    words = _LINES[entry.happened][1]
    return words.format(entry.about) if isinstance(words, str) else words(entry.about)
