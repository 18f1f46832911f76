"""Sums up a run as data, and as an outline that Markdown and HTML both render.

Each of the last 21 workloads that were followed gets a part of its own, with its latest 500 writes, 500
changes of count and 200 rounds.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from cockpit import __version__
from cockpit.analysis.stopwatch import laps
from cockpit.journal.fold import KEPT
from cockpit.journal.tally import KEPT_ROUNDS
from cockpit.model.action import Verb
from cockpit.model.history import HPA_MANAGER, Scaling, Write
from cockpit.model.probing import Round, Tally
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count, listing, span, utc
from cockpit.present.documents import Document, node_test_document, score_document, tally_document
from cockpit.present.words.amounts import rate_text
from cockpit.present.words.copy import copy_text
from cockpit.present.words.forecast import miss_text, score_text
from cockpit.present.words.loss import CAVEAT, cause_text, failures_text, loss_text, round_label
from cockpit.present.words.stopwatch import node_test_summary

QUESTIONS = {
    "replicas": "How many replicas did the load need, and who decided?",
    "updates": "What did each update lose?",
    "nodes": "What did a node's loss cost?",
}
_UPDATES = (Verb.SET_IMAGE, Verb.UNDO, Verb.RESTART, Verb.RESUME)
_POSSIBLE_UPDATES = (Verb.PATCH, Verb.APPLY)  # of any object, so listed only where a round measured them


@dataclass(frozen=True)
class Section:
    title: str
    sentences: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()  # the first row is the header
    verbatim: Sequence[str] = ()  # These lines come first, and are neither wrapped nor styled.


def title(snapshot: Snapshot) -> str:
    return f"{snapshot.target.namespace}/{snapshot.target} on {snapshot.cluster.context}"


def period(snapshot: Snapshot) -> str:
    opened = snapshot.history.opened
    return f"{utc(opened)} to {utc(snapshot.at)} ({span(snapshot.at - opened)})"


def _who(scaling: Scaling) -> str:
    return {HPA_MANAGER: "the HPA", "": "someone else"}.get(scaling.by, f"a manual scale ({scaling.by})")


def _replicas(snapshot: Snapshot) -> list[str]:
    scalings, inputs = snapshot.history.scalings, snapshot.hpa.inputs
    if scalings:
        counts = [scalings[0].before, *(scaling.after for scaling in scalings)]
        deciders = [_who(scaling) for scaling in scalings]
        by = listing((f"{deciders.count(who)} by {who}" for who in dict.fromkeys(deciders)), None)
        path = " → ".join(map(str, counts)) if len(counts) <= 12 else f"from {counts[0]} to {counts[-1]}"
        lines = [
            f"It had at most {count(max(counts), 'replica')}. The count went {path}: "
            f"{count(len(scalings), 'change')}, {by}."
        ]
        if len(scalings) == KEPT:
            lines.insert(0, f"Only the latest {KEPT} changes are counted, from {utc(scalings[0].at)} on.")
    elif snapshot.objects.workload:
        lines = [f"The count stayed at {snapshot.objects.workload.replicas}."]
    else:
        lines = [
            "The workload was gone."
            if "workload" in snapshot.sources.loaded
            else "The workload was never read."
        ]
    if inputs and (peak := snapshot.hpa.peak):
        autoscaler = inputs.autoscaler
        metric = autoscaler.metrics[0]
        asks = "which asks" if len(autoscaler.metrics) == 1 else "and its metrics together ask"
        lines.append(
            f"At its peak, {metric.label} was {metric.show(peak.load)} against a target of "
            f"{metric.show(metric.target)} with {count(peak.replicas, 'replica')}, {asks} for "
            f"{peak.asked}. HPA {autoscaler.name} allows {autoscaler.minimum} to {autoscaler.maximum}."
        )
    else:
        lines.append("The HPA never had a usable metric." if inputs else "No HPA was seen scaling it.")
    return lines


def _lost(item: Round) -> str:
    if not item.plain.requests:
        return "no request was sent"
    kinds = f": {failures_text(item.plain)}" if item.plain.lost else ""
    return f"lost {loss_text(item.plain)}{kinds}"


def _round_of(write: Write, snapshot: Snapshot) -> Round | None:
    rounds = snapshot.traffic.tally.rounds[1:] if snapshot.traffic.tally else ()
    if write.elsewhere:  # a drain takes over the round of its cordon, which began earlier
        same = [item for item in rounds if item.label == write.label]
        return next((item for item in same if item.end is None or item.end >= write.at), None)
    return next((item for item in rounds if item.start == write.at), None)


def _cost(write: Write, snapshot: Snapshot) -> str:
    if item := _round_of(write, snapshot):
        return _lost(item)
    tally = snapshot.traffic.tally
    if tally is None or write.at < tally.started or (tally.stopped and write.at > tally.stopped):
        return "not measured, as the prober was off"
    if snapshot.probes_another:
        return f"not measured, as the prober was on {tally.workload}"
    if len(tally.rounds) > KEPT_ROUNDS:
        return "not measured, as the prober was off, or too long ago"
    return "not measured apart, as another round was open or the prober was off"


def _rollout_fate(write: Write) -> str:
    if write.stuck and write.rolled_out:
        return f"the rollout was stuck for a time ({write.stuck}), and then completed"
    if write.stuck:
        return f"the rollout got stuck ({write.stuck}), and did not complete"
    return "the rollout was not seen to complete" if write.rolled_out is False else ""


def _updates(snapshot: Snapshot) -> list[str]:
    lines = []
    for write in snapshot.history.writes:
        possible = write.action.verb in _POSSIBLE_UPDATES and (write.stuck or _round_of(write, snapshot))
        if write.ok and (write.action.verb in _UPDATES or possible):
            lines.append(
                f"{write.label}: {'; '.join(filter(None, [_rollout_fate(write), _cost(write, snapshot)]))}."
            )
    return lines or ["No update was made."]


def _nodes(snapshot: Snapshot) -> list[str]:
    lines = [
        f"{test.node} {'went silent' if test.elsewhere else 'was stopped'} "
        f"with {count(len(test.pods), 'Pod')}: "
        + "; ".join(node_test_summary(test, snapshot.at))
        + ("." if test.plain.requests else "; not measured, as the prober was off.")
        for test in snapshot.traffic.node_tests
    ]
    timed = {test.stopped for test in snapshot.traffic.node_tests}
    for write in snapshot.history.writes:
        untimed_stop = write.elsewhere and write.action.verb is Verb.STOP_NODE and write.at not in timed
        if write.action.verb is Verb.DRAIN or untimed_stop:
            lines.append(f"{write.label}: {_cost(write, snapshot)}.")
    return lines or ["No node was stopped or drained."]


def _outcome(write: Write) -> str:
    return "; ".join(filter(None, [write.outcome or "did not finish", _rollout_fate(write)]))


def _left(snapshot: Snapshot) -> dict[str, list[str]]:
    return {
        "cordoned": [node.name for node in snapshot.objects.nodes if node.cordoned],
        "stopped": [test.node for test in snapshot.traffic.node_tests if test.still_stopped],
    }


def _limits(snapshot: Snapshot) -> list[str]:
    tally = snapshot.traffic.tally
    lines = ["The prober was off, so nothing here says whether requests were lost."]
    if tally:
        lines = [
            f"Vantage point: {tally.vantage.name}, {rate_text(tally.rate)}. {tally.vantage.proves}",
            *([f"The prober broke off: {tally.problem}."] if tally.problem else []),
            f"A gap shorter than {1000 / max(tally.rate, 1e-6):.0f} ms can fall between two requests.",
            "Zero lost gives an upper bound, not a proof.",
            CAVEAT,
            *(
                f"{number:,} requests are not counted: the prober {why}."
                for why, number in tally.faults.items()
            ),
        ]
    if tally and snapshot.probes_another:
        lines.insert(0, f"The prober was on {tally.workload}, so its figures say nothing of this workload.")
    if snapshot.cluster.copy:
        lines.append(copy_text(snapshot.cluster.copy))
    elif snapshot.cluster.lab:
        lines.append("This is the lab: the control plane is real, but nodes, Pods and routing are simulated.")
    lines.append(f"Controller flags: {snapshot.cluster.settings.source}.")
    return lines + [
        f"Not seen ({source}): {problem.message}." for source, problem in snapshot.sources.problems.items()
    ]


def answers(snapshot: Snapshot) -> dict[str, list[str]]:
    return {"replicas": _replicas(snapshot), "updates": _updates(snapshot), "nodes": _nodes(snapshot)}


def details(snapshot: Snapshot) -> list[Section]:
    tally, sections = snapshot.traffic.tally, []
    if snapshot.scenario.checks:
        rows = [("passed" if check.ok else "FAILED", check.text) for check in snapshot.scenario.checks]
        sections.append(Section("Assertions", table=[("Result", "Assertion"), *rows]))
    if tally:
        sections += _of_tally(tally)
    for test in snapshot.traffic.node_tests:
        times = [
            (lap.phase, "not seen" if lap.after is None else f"{lap.after:+.1f} s")
            for lap in laps(test, snapshot.cluster.settings)
        ]
        sections.append(Section(f"Node test: {test.node}", table=[("Phase", "After the stop"), *times]))
    writes = [
        (utc(w.at), w.label, _outcome(w), w.command) for w in snapshot.history.writes if not w.elsewhere
    ]
    if seen := [(utc(w.at), w.label, _rollout_fate(w)) for w in snapshot.history.writes if w.elsewhere]:
        sections.append(Section("Changes made elsewhere", table=[("Time", "Change", "Remark"), *seen]))
    left = [
        f"{state.capitalize()}: {listing(nodes, None)}." for state, nodes in _left(snapshot).items() if nodes
    ]
    return [
        *sections,
        Section("Forecast score", _score(snapshot)),
        Section("Writes", table=[("Time", "Action", "Outcome", "Same as"), *writes])
        if writes
        else Section("Writes", ["None."]),
        Section(
            "Left cordoned or stopped",
            left or ["Nothing." if snapshot.objects.nodes else "The nodes could not be read."],
        ),
        Section("Limits of the measurement", _limits(snapshot)),
    ]


def _of_tally(tally: Tally) -> list[Section]:
    rounds = [("Round", "Lost (95% interval)", "How", "With retries")]
    rounds += [
        (round_label(r), loss_text(r.plain), failures_text(r.plain), loss_text(r.retrying))
        for r in tally.rounds
    ]
    sections = [Section("Rounds", table=rounds if tally.retrying.requests else [row[:-1] for row in rounds])]
    if tally.bursts:
        bursts = [
            (utc(b.start), f"{b.end - b.start:.1f} s", str(b.counts.lost), cause_text(b))
            for b in tally.bursts
        ]
        sections.append(
            Section("Bursts of failures", table=[("Start", "Length", "Lost", "Likely cause"), *bursts])
        )
    return sections


def _score(snapshot: Snapshot) -> list[str]:
    if snapshot.hpa.memory is None:
        return ["There was no HPA to forecast."]
    score = snapshot.hpa.memory.score
    misses = (f"{utc(v.at)}: {miss_text(v)}." for v in score.notable if not v.hit)
    return [
        f"{score_text(score)}.",
        *misses,
    ]


def report_document(chapters: Sequence[Snapshot]) -> Document:
    return {"version": __version__, "workloads": list(map(_chapter, chapters))}


def _write_document(write: Write) -> Document:
    return {
        "at": utc(write.at),
        "label": write.label,
        "command": write.command,
        "outcome": write.outcome,
        "ok": write.ok,
        "stuck": write.stuck,
        "rolled_out": write.rolled_out,
    }


def _chapter(snapshot: Snapshot) -> Document:
    return {
        "context": snapshot.cluster.context,
        "namespace": snapshot.target.namespace,
        "kind": snapshot.target.kind,
        "name": snapshot.target.name,
        "start": utc(snapshot.history.opened),
        "end": utc(snapshot.at),
        "answers": answers(snapshot),
        "assertions": [asdict(check) for check in snapshot.scenario.checks],
        "scalings": [
            asdict(scaling) | {"at": utc(scaling.at), "by": _who(scaling)}
            for scaling in snapshot.history.scalings
        ],
        "probe": snapshot.traffic.tally and tally_document(snapshot.traffic.tally),
        "node_tests": [
            node_test_document(test, snapshot.cluster.settings, snapshot.at)
            for test in snapshot.traffic.node_tests
        ],
        "forecast": snapshot.hpa.memory and score_document(snapshot.hpa.memory.score),
        "writes": [_write_document(write) for write in snapshot.history.writes if not write.elsewhere],
        "elsewhere": [_write_document(write) for write in snapshot.history.writes if write.elsewhere],
        "left": _left(snapshot),
        "limits": _limits(snapshot),
    }
