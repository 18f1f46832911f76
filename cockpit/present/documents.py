"""Turns results into plain data, for JSON output and reports."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.hpa.decision import Decision
from cockpit.analysis.hpa.forecast import forecast
from cockpit.analysis.loss import percentiles, wilson
from cockpit.analysis.rollout import Stuck, rollout
from cockpit.analysis.rollout_forecast.result import RolloutForecast, RolloutVerdict, Room
from cockpit.analysis.spread import spread
from cockpit.analysis.stopwatch import laps, windows
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.objects import Budget
from cockpit.model.probing import Counts, NodeTest, Outcome, Tally
from cockpit.model.scaling import HpaInputs, HpaMemory, Score
from cockpit.model.several import ChosenWorkloads, ScaledPart
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import utc
from cockpit.model.workload import Ref
from cockpit.present.preview import Preview
from cockpit.present.words.budgets import rule_text
from cockpit.present.words.drain import fix_text, headline, not_checked, reason_text, warning_texts
from cockpit.present.words.forecast import doubt_texts, forecast_answer, forecast_headline, miss_cause
from cockpit.present.words.hpa_advice import diagnose, thresholds
from cockpit.present.words.loss import CAVEAT, cause_text, round_label
from cockpit.present.words.placement import obstacle_text
from cockpit.present.words.replacements import fit_text
from cockpit.present.words.rollout import rollout_headline, stuck_advice, stuck_detail
from cockpit.present.words.rollout_forecast import cure_text, forecast_text

Document = dict[str, Any]

_ALWAYS_COUNTED = (Outcome.OK, Outcome.REFUSED, Outcome.TIMEOUT, Outcome.RESET, Outcome.DNS, Outcome.TLS)


def decision_document(inputs: HpaInputs, decision: Decision) -> Document:
    autoscaler = inputs.autoscaler
    return {
        "namespace": autoscaler.target.namespace,
        "name": autoscaler.name,
        "current": decision.current,
        "next": decision.replicas,
        "range": [decision.replicas, decision.replicas],
        "reason": decision.reason,
        "code": decision.code,
        "steps": list(decision.steps),
        "recommendation": decision.recommendation,
        "thresholds": thresholds(inputs, decision),
        "metrics": [
            {
                "name": proposal.metric.label,
                "value": None if proposal.value is None else proposal.metric.show(proposal.value),
                "target": proposal.metric.show(proposal.metric.target),
                "proposal": proposal.replicas,
            }
            for proposal in decision.proposals
        ],
    }


def forecast_document(inputs: HpaInputs, memory: HpaMemory, now: float) -> Document:
    made, score = forecast(inputs, memory, now), memory.score
    return decision_document(inputs, made.decision) | {
        "range": [made.low, made.high],
        "target": str(inputs.autoscaler.target),
        "min": inputs.autoscaler.minimum,
        "max": inputs.autoscaler.maximum,
        "headline": forecast_headline(made, now),
        "answer": forecast_answer(made, inputs, now),
        "due_in": round(max(0, made.due - now), 1),
        "later": made.later and {"replicas": made.later.replicas, "due_in": round(made.later.at - now, 1)},
        "estimate": made.estimate,
        "notes": [*diagnose(inputs, memory, made.decision, now), *doubt_texts(made)],
        "settings": inputs.settings.source,
        "score": _totals(score),
    }


def _totals(score: Score) -> Document:
    return {
        "rescales": score.rescales,
        "rescales_right": score.rescales_right,
        "holds": score.holds,
        "holds_right": score.holds_right,
    }


def score_document(score: Score) -> Document:
    notable = [
        {
            "at": scored.at,
            "current": scored.current,
            "predicted": scored.predicted,
            "actual": scored.actual,
            "due": scored.due,
            "lead": scored.lead,
            "sample_age": scored.sample_age,
            "cause": miss_cause(scored),
        }
        for scored in score.notable
    ]
    return _totals(score) | {"notable": notable}


def counts_document(counts: Counts) -> Document:
    return {
        "requests": counts.requests,
        "lost": counts.lost,
        "loss": counts.lost / counts.requests if counts.requests else None,
        "interval": list(wilson(counts.lost, counts.requests)),
        "outcomes": dict.fromkeys(_ALWAYS_COUNTED, 0) | counts.outcomes,
        "versions": counts.versions,
    }


def _streams(plain: Counts, retrying: Counts) -> Document:
    return counts_document(plain) | {"retrying": counts_document(retrying) if retrying.requests else None}


def tally_document(tally: Tally) -> Document:
    return _streams(tally.plain, tally.retrying) | {
        "vantage": tally.vantage.name,
        "proves": tally.vantage.proves,
        "sees_routing": tally.vantage.sees_routing,
        "caveat": CAVEAT,
        "rate": tally.rate,
        "not_counted": tally.faults,
        "problem": tally.problem or None,
        "latency_ms": percentiles(tally.latencies),
        "rounds": [
            {"label": round_label(item), **_streams(item.plain, item.retrying)} for item in tally.rounds
        ],
        "bursts": [
            {
                "start": utc(b.start),
                "seconds": round(b.end - b.start, 2),
                "lost": b.counts.lost,
                "cause": cause_text(b),
            }
            for b in tally.bursts
        ],
    }


def node_test_document(test: NodeTest, settings: ControllerSettings, now: float) -> Document:
    failure, capacity = windows(test, now)
    return {
        "node": test.node,
        "phases": {
            lap.phase: None if lap.after is None else round(lap.after, 1) for lap in laps(test, settings)
        },
        "failure_window": round(failure, 1),
        "capacity_window": round(capacity, 1),
        "expected_loss": test.expected_loss,
        "measured": _streams(test.plain, test.retrying),
    }


def drain_document(plan: DrainPlan) -> Document:
    plan = replace(plan, flags=())  # so that a snapshot gives the very same answer
    pods = [
        {
            "namespace": planned.pod.namespace,
            "name": planned.pod.name,
            "verdict": planned.verdict,
            "reason": reason_text(planned),
            "budgets": [budget.name for budget in planned.budgets],
            "fix": fix_text(plan, planned),
            "fits": None if planned.fits_if_needs_exist else planned.fits,
            "fit": fit_text(planned),
            "preempts": [f"{victim.namespace}/{victim.name}" for victim in planned.victims],
        }
        for planned in plan.pods
    ]
    return {
        "node": plan.node,
        "verdict": plan.answer,
        "headline": headline(plan),
        "fits": plan.fits,
        "blocked": plan.blocked,
        "pods": pods,
        "evicted_first": [f"{pod.namespace}/{pod.name}" for pod in plan.first],
        "also_preempted": [f"{pod.namespace}/{pod.name}" for pod in plan.bystanders],
        "warnings": warning_texts(plan),
        "not_checked": not_checked(plan),
    }


NOTHING_TO_FORESEE = {
    "verdict": RolloutVerdict.COMPLETES,
    "reason": "Nothing would change.",
    "min_ready": None,
    "max_pods": None,
}


def outcome_document(plan: Preview, text: str, ok: bool) -> Document:
    told = {"action": plan.label, "object": plan.subject, "command": plan.command, "ok": ok, "outcome": text}
    return told | ({"forecast": _foreseen(plan.forecast, plan.cure_command)} if plan.forecast else {})


def _named(ref: Ref) -> Document:
    return {"namespace": ref.namespace, "kind": ref.kind, "name": ref.name}


def several_document(
    chosen: ChosenWorkloads, parts: Sequence[ScaledPart], room: RolloutForecast | Room | None
) -> Document:
    new_pods = {growth.ref: growth.new_pods for growth in room.growths} if isinstance(room, Room) else {}
    items = [
        _named(part.ref)
        | {"new_pods": new_pods.get(part.ref, 0), "write": part.write, "state": part.state or None}
        for part in parts
    ]
    return {"items": items, "left_out": list(map(_named, chosen.left_out)), "complete": not chosen.unread}


def _foreseen(found: RolloutForecast | Room, cure_command: str) -> Document:
    told = {"verdict": found.verdict, "reason": forecast_text(found)}
    if isinstance(found, Room):
        fit = None if found.doubt and not found.blocked else found.fit
        counts = {"replicas": found.replicas, "new_pods": found.new_pods, "fit": fit}
        return told | counts | {"ahead": [_named(each.ref) | {"pods": each.pods} for each in found.ahead]}
    if found.cure:
        told["reason"] += f" {cure_text(found.cure, found.workload)}"
    waves = found.waves[1] if found.verdict is not RolloutVerdict.UNKNOWN else None
    figures = {"min_ready": found.min_ready, "max_pods": found.max_pods, "waves": waves}
    return told | figures | {"cure": cure_command or None}


def _stuck_document(stuck: Stuck) -> Document:
    return {
        "cause": stuck.cause,
        "detail": stuck_detail(stuck),
        "advice": stuck_advice(stuck, ()),
        "undo_helps": stuck.undo_helps,
    }


def _budget_document(budget: Budget) -> Document:
    return {
        "name": budget.name,
        "rule": rule_text(budget),
        "expected": budget.expected,
        "healthy": budget.healthy,
        "needed": budget.needed,
        "allowed": budget.allowed,
    }


def status_document(snapshot: Snapshot, now: float) -> Document:
    state, layout, workload = rollout(snapshot, now), spread(snapshot), snapshot.objects.workload
    revision_of = {
        pod.name: revision.record.revision for revision in state.revisions for pod in revision.pods
    }
    silent, obstacles = (
        snapshot.silent_nodes,
        {name: obstacle_text(found) for name, found in layout.obstacles.items()},
    )
    pods = [
        {
            "name": pod.name,
            "status": pod.status,
            "ready": pod.ready,
            "confirmed": pod.node not in silent,
            "node": pod.node,
            "revision": revision_of.get(pod.name),
            "deletionTimestamp": pod.deletion and utc(pod.deletion),
        }
        for pod in snapshot.objects.pods
    ]
    revisions = [
        {
            "revision": r.record.revision,
            "images": r.record.template.spec.images,
            "change_cause": r.record.change_cause,
            "current": r.current,
            "pods": len(r.pods),
        }
        for r in state.revisions
    ]
    return {
        "context": snapshot.cluster.context,
        "namespace": snapshot.target.namespace,
        "kind": snapshot.target.kind,
        "name": snapshot.target.name,
        "replicas": workload and workload.replicas,
        "ready": workload and workload.ready,
        "pods": pods,
        "hpa": snapshot.hpa.inputs
        and snapshot.hpa.memory
        and forecast_document(snapshot.hpa.inputs, snapshot.hpa.memory, now),
        "nodes": [
            {
                "name": node.name,
                "ready": node.ready,
                "cordoned": node.cordoned,
                "obstacle": obstacles.get(node.name),
            }
            for node in snapshot.objects.nodes
        ],
        "spread": [
            {"key": s.rule.key, "skew": s.skew, "max_skew": s.rule.max_skew, "domains": s.counts}
            for s in layout.skews
        ],
        "rollout": {
            "state": state.progress.phase,
            "answer": rollout_headline(state.progress, snapshot.target),
            "available": state.available,
            "stuck": state.stuck and _stuck_document(state.stuck),
            "revisions": revisions,
        },
        "budgets": list(map(_budget_document, snapshot.objects.budgets)),
        "unseen": {source: problem.message for source, problem in snapshot.sources.problems.items()},
    }
