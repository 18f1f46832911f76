"""What a run showed, as data and as an outline that Markdown and HTML both render."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from cockpit import __version__
from cockpit.analysis import outage as stopwatch
from cockpit.analysis.documents import Document, outage_document, tally_document
from cockpit.analysis.loss import CAVEAT, failures_text, loss_text
from cockpit.journal.fold import KEPT
from cockpit.journal.tally import KEPT_ROUNDS
from cockpit.model.probing import Round
from cockpit.model.snapshot import HPA_MANAGER, Scaling, Snapshot
from cockpit.model.text import count, span, utc

QUESTIONS = {
    "replicas": "How many replicas did the load need, and who decided?",
    "updates": "What did each update lose?",
    "nodes": "What did a node's loss cost?",
}
_UPDATES = ("set image", "undo", "restart")
_POSSIBLE_UPDATES = ("patch", "apply")  # of any object, so listed only where a round measured them


@dataclass(frozen=True)
class Section:
    title: str
    sentences: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()  # the first row is the header


def title(snapshot: Snapshot) -> str:
    return f"{snapshot.target.namespace}/{snapshot.target} on {snapshot.context}"


def period(snapshot: Snapshot) -> str:
    return f"{utc(snapshot.opened)} to {utc(snapshot.at)} ({span(snapshot.at - snapshot.opened)})"


def _who(scaling: Scaling) -> str:
    return {HPA_MANAGER: "the HPA", "": "someone else"}.get(scaling.by, f"a manual scale ({scaling.by})")


def _replicas(snapshot: Snapshot) -> list[str]:
    scalings, situation = snapshot.scalings, snapshot.situation
    if scalings:
        counts = [scalings[0].before, *(scaling.after for scaling in scalings)]
        deciders = [_who(scaling) for scaling in scalings]
        by = ", ".join(f"{deciders.count(who)} by {who}" for who in dict.fromkeys(deciders))
        path = " → ".join(map(str, counts)) if len(counts) <= 12 else f"from {counts[0]} to {counts[-1]}"
        lines = [f"At most {max(counts)}. Replicas went {path}: {count(len(scalings), 'change')}, {by}."]
        if len(scalings) == KEPT:
            lines.insert(0, f"Only the latest {KEPT} changes are counted, from {utc(scalings[0].at)} on.")
    elif snapshot.workload:
        lines = [f"The count stayed at {snapshot.workload.replicas}."]
    else:
        lines = [
            "The workload was gone." if "workload" in snapshot.loaded else "The workload was never read."
        ]
    if situation and (peak := snapshot.peak):
        autoscaler = situation.autoscaler
        metric = autoscaler.metrics[0]
        asks = "which asks" if len(autoscaler.metrics) == 1 else "and its metrics together ask"
        lines.append(
            f"At its peak, {metric.label} was {metric.show(peak.load)} against a target of "
            f"{metric.show(metric.target)} with {count(peak.replicas, 'replica')}, {asks} for "
            f"{peak.asked}. HPA {autoscaler.name} allows {autoscaler.minimum} to {autoscaler.maximum}."
        )
    else:
        lines.append("The HPA never had a usable metric." if situation else "No HPA was seen scaling it.")
    return lines


def _does(label: str, *verbs: str) -> bool:
    """A scenario's own label stands before the action's, with a colon."""
    return bool(re.search(rf"(^|: )({'|'.join(verbs)})( |$)", label))


def _lost(item: Round) -> str:
    if not item.plain.requests:
        return f"{item.label}: no request was sent."
    kinds = f" ({failures_text(item.plain)})" if item.plain.lost else ""
    return f"{item.label}: lost {loss_text(item.plain)}{kinds}."


def _updates(snapshot: Snapshot) -> list[str]:
    rounds = {item.start: item for item in snapshot.tally.rounds} if snapshot.tally else {}
    writes = [
        write
        for write in snapshot.writes
        if write.ok and _does(write.label, *_UPDATES, *_POSSIBLE_UPDATES * (write.at in rounds))
    ]
    aged = len(rounds) > KEPT_ROUNDS
    lines = [
        _lost(rounds[write.at])
        if write.at in rounds
        else f"{write.label}: not measured, as the prober was off" + ", or too long ago" * aged + "."
        for write in writes
    ]
    return lines or [
        "No update was made from here."
        + " One made elsewhere counts in the baseline." * bool(snapshot.milestones)
    ]


def _nodes(snapshot: Snapshot) -> list[str]:
    lines = [
        f"{outage.node} was stopped with {count(len(outage.pods), 'Pod')}: "
        + "; ".join(stopwatch.summary(outage, snapshot.at))
        + ("." if outage.plain.requests else "; not measured, as the prober was off.")
        for outage in snapshot.outages
    ]
    drains = [
        item for item in (snapshot.tally.rounds if snapshot.tally else ()) if _does(item.label, "drain")
    ]
    return [*lines, *map(_lost, drains)] or ["No node was stopped, and no drain was measured."]


def _left(snapshot: Snapshot) -> dict[str, list[str]]:
    return {
        "cordoned": [node.name for node in snapshot.nodes if node.cordoned],
        "stopped": [
            outage.node for outage in snapshot.outages if outage.started is None and outage.back is None
        ],
    }


def _limits(snapshot: Snapshot) -> list[str]:
    tally = snapshot.tally
    lines = ["The prober was off, so nothing here says whether requests were lost."]
    if tally:
        lines = [
            f"Vantage point: {tally.vantage.name}, {tally.rate:g} requests a second. {tally.vantage.proves}",
            *[f"The prober broke off: {tally.problem}."] * bool(tally.problem),
            f"A gap shorter than {1000 / max(tally.rate, 1e-6):.0f} ms can fall between two requests.",
            "Zero lost gives an upper bound, not a proof.",
            CAVEAT,
            *(
                f"{number:,} requests are not counted: the prober {why}."
                for why, number in tally.faults.items()
            ),
        ]
    if snapshot.lab:
        lines.append("This is the lab: the control plane is real, but nodes, Pods and routing are simulated.")
    lines.append(f"Controller flags: {snapshot.settings.source}.")
    return lines + [
        f"Not seen ({source}): {problem.message}." for source, problem in snapshot.problems.items()
    ]


def answers(snapshot: Snapshot) -> dict[str, list[str]]:
    return {"replicas": _replicas(snapshot), "updates": _updates(snapshot), "nodes": _nodes(snapshot)}


def details(snapshot: Snapshot) -> list[Section]:
    tally, sections = snapshot.tally, []
    if snapshot.checks:
        rows = [("passed" if check.ok else "FAILED", check.text) for check in snapshot.checks]
        sections.append(Section("Assertions", table=[("Result", "Assertion"), *rows]))
    if tally:
        retried = bool(tally.retrying.requests)
        rounds = [
            (r.label, loss_text(r.plain), failures_text(r.plain), *[loss_text(r.retrying)] * retried)
            for r in tally.rounds
        ]
        sections.append(
            Section(
                "Rounds",
                table=[("Round", "Lost (95% interval)", "How", *["With retries"] * retried), *rounds],
            )
        )
        bursts = [
            (utc(b.start), f"{b.end - b.start:.1f} s", str(b.counts.lost), b.cause) for b in tally.bursts
        ]
        sections += [
            Section("Bursts of failures", table=[("Start", "Length", "Lost", "Likely cause"), *bursts])
        ] * bool(bursts)
    for outage in snapshot.outages:
        phases = stopwatch.phases(outage, snapshot.settings, snapshot.at)
        times = [
            (phase.name, "not seen" if phase.after is None else f"{phase.after:+.1f} s") for phase in phases
        ]
        sections.append(Section(f"Node test: {outage.node}", table=[("Phase", "After the stop"), *times]))
    writes = [(utc(w.at), w.label, w.outcome or "did not finish", w.command) for w in snapshot.writes]
    left = [f"{state.capitalize()}: {', '.join(nodes)}." for state, nodes in _left(snapshot).items() if nodes]
    return [
        *sections,
        Section("Forecast score", _score(snapshot)),
        Section("Writes", table=[("Time", "Action", "Outcome", "Same as"), *writes])
        if writes
        else Section("Writes", ["None."]),
        Section(
            "Left cordoned or stopped",
            left or ["Nothing." if snapshot.nodes else "The nodes could not be read."],
        ),
        Section("Limits of the measurement", _limits(snapshot)),
    ]


def _score(snapshot: Snapshot) -> list[str]:
    if snapshot.memory is None:
        return ["There was no HPA to forecast."]
    score = snapshot.memory.score
    misses = (
        f"{utc(v.at)}: said {v.predicted}, the HPA chose {v.actual}; {v.cause}."
        for v in score.notable
        if not v.hit
    )
    return [
        f"Right beforehand: {score.rescales_right} of {score.rescales} rescales, "
        f"{score.holds_right} of {score.holds} holds.",
        *misses,
    ]


def report_document(chapters: Sequence[Snapshot]) -> Document:
    return {"version": __version__, "workloads": list(map(_chapter, chapters))}


def _chapter(snapshot: Snapshot) -> Document:
    return {
        "context": snapshot.context,
        "namespace": snapshot.target.namespace,
        "kind": snapshot.target.kind,
        "name": snapshot.target.name,
        "start": utc(snapshot.opened),
        "end": utc(snapshot.at),
        "answers": answers(snapshot),
        "assertions": [asdict(check) for check in snapshot.checks],
        "scalings": [
            asdict(scaling) | {"at": utc(scaling.at), "by": _who(scaling)} for scaling in snapshot.scalings
        ],
        "probe": snapshot.tally and tally_document(snapshot.tally),
        "node_tests": [
            outage_document(outage, snapshot.settings, snapshot.at) for outage in snapshot.outages
        ],
        "forecast": snapshot.memory and asdict(snapshot.memory.score),
        "writes": [asdict(write) | {"at": utc(write.at)} for write in snapshot.writes],
        "left": _left(snapshot),
        "limits": _limits(snapshot),
    }
