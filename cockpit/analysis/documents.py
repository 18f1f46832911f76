"""Results as plain data, for JSON output and reports."""

from dataclasses import asdict
from typing import Any

from cockpit.analysis import outage as stopwatch
from cockpit.analysis.drain import DrainPlan
from cockpit.analysis.hpa.advice import diagnose, thresholds
from cockpit.analysis.hpa.decision import Decision
from cockpit.analysis.hpa.forecast import forecast
from cockpit.analysis.loss import CAVEAT, percentiles, wilson
from cockpit.analysis.rollout import rollout
from cockpit.analysis.spread import spread
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.probing import Counts, Outage, Tally
from cockpit.model.scaling import Memory, Situation
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import utc

Document = dict[str, Any]


def decision_document(situation: Situation, decision: Decision) -> Document:
    autoscaler = situation.autoscaler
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
        "thresholds": thresholds(situation, decision),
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


def forecast_document(situation: Situation, memory: Memory, now: float) -> Document:
    made, score = forecast(situation, memory, now), memory.score
    return decision_document(situation, made.decision) | {
        "range": [made.low, made.high],
        "target": str(situation.autoscaler.target),
        "min": situation.autoscaler.minimum,
        "max": situation.autoscaler.maximum,
        "headline": made.headline(now),
        "due_in": round(max(0, made.due - now), 1),
        "later": made.later and {"replicas": made.later.replicas, "due_in": round(made.later.at - now, 1)},
        "estimate": made.estimate,
        "notes": [*diagnose(situation, memory, made.decision, now), *made.doubts],
        "settings": situation.settings.source,
        "score": {key: getattr(score, key) for key in ("rescales", "rescales_right", "holds", "holds_right")},
    }


def counts_document(counts: Counts) -> Document:
    return {
        "requests": counts.requests,
        "lost": counts.lost,
        "loss": counts.lost / counts.requests if counts.requests else None,
        "interval": list(wilson(counts.lost, counts.requests)),
        "outcomes": dict.fromkeys(("ok", "refused", "timeout", "reset", "dns", "tls"), 0) | counts.outcomes,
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
        "rounds": [{"label": item.label, **_streams(item.plain, item.retrying)} for item in tally.rounds],
        "bursts": [
            {
                "start": utc(b.start),
                "seconds": round(b.end - b.start, 2),
                "lost": b.counts.lost,
                "cause": b.cause,
            }
            for b in tally.bursts
        ],
    }


def outage_document(outage: Outage, settings: ControllerSettings, now: float) -> Document:
    failure, capacity = stopwatch.windows(outage, now)
    return {
        "node": outage.node,
        "phases": {
            p.name: None if p.after is None else round(p.after, 1)
            for p in stopwatch.phases(outage, settings, now)
        },
        "failure_window": round(failure, 1),
        "capacity_window": round(capacity, 1),
        "expected_loss": outage.dead_endpoints / max(outage.all_endpoints, 1),
        "measured": _streams(outage.plain, outage.retrying),
    }


def drain_document(plan: DrainPlan) -> Document:
    pods = [
        {
            "namespace": fate.pod.namespace,
            "name": fate.pod.name,
            "verdict": fate.verdict,
            "reason": fate.reason,
            "budgets": [budget.name for budget in fate.budgets],
            "fix": fate.fix,
            "fits": fate.fits,
            "fit": fate.fit,
        }
        for fate in plan.fates
    ]
    return {
        "node": plan.node,
        "blocked": plan.blocked,
        "pods": pods,
        "warnings": plan.warnings,
        "not_checked": plan.not_checked,
    }


def status_document(snapshot: Snapshot, now: float) -> Document:
    state, layout, workload = rollout(snapshot, now), spread(snapshot), snapshot.workload
    revision_of = {
        pod.name: revision.record.revision for revision in state.revisions for pod in revision.pods
    }
    silent, obstacles = snapshot.silent_nodes, dict(layout.obstacles)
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
        for pod in snapshot.pods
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
        "context": snapshot.context,
        "namespace": snapshot.target.namespace,
        "kind": snapshot.target.kind,
        "name": snapshot.target.name,
        "replicas": workload and workload.replicas,
        "ready": workload and workload.ready,
        "pods": pods,
        "hpa": snapshot.situation
        and snapshot.memory
        and forecast_document(snapshot.situation, snapshot.memory, now),
        "nodes": [
            {
                "name": node.name,
                "ready": node.ready,
                "cordoned": node.cordoned,
                "obstacle": obstacles.get(node.name),
            }
            for node in snapshot.nodes
        ],
        "spread": [
            {"key": s.rule.key, "skew": s.skew, "max_skew": s.rule.max_skew, "domains": s.counts}
            for s in layout.skews
        ],
        "rollout": {
            "state": state.headline,
            "available": state.available,
            "stuck": state.stuck and {k: v for k, v in asdict(state.stuck).items() if k != "pod"},
            "revisions": revisions,
        },
        "budgets": [
            {
                key: getattr(budget, key)
                for key in ("name", "rule", "expected", "healthy", "needed", "allowed")
            }
            for budget in snapshot.budgets
        ],
        "unseen": {source: problem.message for source, problem in snapshot.problems.items()},
    }
