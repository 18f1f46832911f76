"""What a run showed, as data and as an outline that Markdown and HTML both render."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from cockpit import __version__
from cockpit.analysis.stopwatch import laps
from cockpit.journal.fold import KEPT
from cockpit.journal.tally import KEPT_ROUNDS
from cockpit.model.action import Verb
from cockpit.model.history import HPA_MANAGER, Scaling
from cockpit.model.probing import Round, Tally
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count, span, utc
from cockpit.present.documents import Document, node_test_document, score_document, tally_document
from cockpit.present.words.forecast import miss_text
from cockpit.present.words.loss import CAVEAT, cause_text, failures_text, loss_text, round_label
from cockpit.present.words.stopwatch import node_test_summary

QUESTIONS = {
    "replicas": "How many replicas did the load need, and who decided?",
    "updates": "What did each update lose?",
    "nodes": "What did a node's loss cost?",
}
_UPDATES = (Verb.SET_IMAGE, Verb.UNDO, Verb.RESTART)
_POSSIBLE_UPDATES = (Verb.PATCH, Verb.APPLY)  # of any object, so listed only where a round measured them


@dataclass(frozen=True)
class Section:
    title: str
    sentences: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()  # the first row is the header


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
        by = ", ".join(f"{deciders.count(who)} by {who}" for who in dict.fromkeys(deciders))
        path = " → ".join(map(str, counts)) if len(counts) <= 12 else f"from {counts[0]} to {counts[-1]}"
        lines = [f"At most {max(counts)}. Replicas went {path}: {count(len(scalings), 'change')}, {by}."]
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
        return f"{round_label(item)}: no request was sent."
    kinds = f" ({failures_text(item.plain)})" if item.plain.lost else ""
    return f"{round_label(item)}: lost {loss_text(item.plain)}{kinds}."


def _updates(snapshot: Snapshot) -> list[str]:
    rounds = {item.start: item for item in snapshot.traffic.tally.rounds} if snapshot.traffic.tally else {}
    why = "the prober was off, or too long ago" if len(rounds) > KEPT_ROUNDS else "the prober was off"
    lines = []
    for write in snapshot.history.writes:
        if write.ok and write.at in rounds and write.action.verb in (*_UPDATES, *_POSSIBLE_UPDATES):
            lines.append(_lost(rounds[write.at]))
        elif write.ok and write.action.verb in _UPDATES:
            lines.append(f"{write.label}: not measured, as {why}.")
    if lines:
        return lines
    if snapshot.history.milestones:
        return ["No update was made from here. One made elsewhere counts in the baseline."]
    return ["No update was made from here."]


def _nodes(snapshot: Snapshot) -> list[str]:
    lines = [
        f"{test.node} was stopped with {count(len(test.pods), 'Pod')}: "
        + "; ".join(node_test_summary(test, snapshot.at))
        + ("." if test.plain.requests else "; not measured, as the prober was off.")
        for test in snapshot.traffic.node_tests
    ]
    rounds = snapshot.traffic.tally.rounds if snapshot.traffic.tally else ()
    drains = [item for item in rounds if item.action and item.action.verb is Verb.DRAIN]
    return [*lines, *map(_lost, drains)] or ["No node was stopped, and no drain was measured."]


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
            f"Vantage point: {tally.vantage.name}, {tally.rate:g} requests a second. {tally.vantage.proves}",
            *([f"The prober broke off: {tally.problem}."] if tally.problem else []),
            f"A gap shorter than {1000 / max(tally.rate, 1e-6):.0f} ms can fall between two requests.",
            "Zero lost gives an upper bound, not a proof.",
            CAVEAT,
            *(
                f"{number:,} requests are not counted: the prober {why}."
                for why, number in tally.faults.items()
            ),
        ]
    if snapshot.cluster.lab:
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
    writes = [(utc(w.at), w.label, w.outcome or "did not finish", w.command) for w in snapshot.history.writes]
    left = [f"{state.capitalize()}: {', '.join(nodes)}." for state, nodes in _left(snapshot).items() if nodes]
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
        f"Right beforehand: {score.rescales_right} of {score.rescales} rescales, "
        f"{score.holds_right} of {score.holds} holds.",
        *misses,
    ]


def report_document(chapters: Sequence[Snapshot]) -> Document:
    return {"version": __version__, "workloads": list(map(_chapter, chapters))}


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
        "writes": [
            {"at": utc(w.at), "label": w.label, "command": w.command, "outcome": w.outcome, "ok": w.ok}
            for w in snapshot.history.writes
        ],
        "left": _left(snapshot),
        "limits": _limits(snapshot),
    }
