"""A window's report as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from cockpit.analysis.window import outcome
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.rebalance import Spreading
from cockpit.model.availability import Availability
from cockpit.model.text import utc
from cockpit.model.window import GateState, NodeStep, Window
from cockpit.present.documents import Document, counts_document
from cockpit.present.report.window import run_verdict
from cockpit.present.window_plan import planned_pods
from cockpit.present.words import window_run as words


def availability_document(seen: Availability) -> Document:
    return {
        "namespace": seen.workload.namespace,
        "kind": seen.workload.kind,
        "name": seen.workload.name,
        "ready": seen.ready_before,
        "fewest_ready": seen.fewest_ready,
    }


def observed_workload_document(seen: Availability) -> Document:
    return availability_document(seen) | {
        "down_seconds": round(seen.down_seconds, 3),
        "majority_lost": seen.majority_lost,
        "seconds_without_majority": round(seen.minority_seconds, 3),
    }


def _gate_document(gate: GateState) -> Document:
    return {
        "name": gate.awaited,
        "since": utc(gate.since),
        "opened": gate.opened and utc(gate.opened),
        "reasons": [*gate.reasons, *gate.output],
    }


def window_document(window: Window, now: float, checks: Mapping[str, WindowPlan] | None = None) -> Document:
    """`checks` are by node, the plans that were made just before the steps."""

    def pods(step: NodeStep) -> list[Document]:
        if checks and (plan := checks.get(step.node)):
            return planned_pods(plan, plan.steps[0], step.node)
        return [{"namespace": move.namespace, "name": move.name, "verdict": "evict"} for move in step.moves]

    steps = [
        {
            "node": step.node,
            "group": step.group + 1,
            "verdict": run_verdict(step),
            "phase": step.phase,
            "deleted": step.deleted,
            "rebooted": step.rebooted,
            "marked_done": step.marked_done,
            "before": step.versions_before and asdict(step.versions_before),
            "after": step.versions_after and asdict(step.versions_after),
            "exit_code": step.exit_code,
            "last_lines": list(step.last_lines),
            "uncordoned_early": step.uncordoned_early,
            "gates": [_gate_document(gate) for gate in step.gates],
            "pods": pods(step),
            "evicted": [f"{move.namespace}/{move.name}" for move in step.moves],
            "down": [ref.path for ref in step.down],
            "pending": [ref.path for ref in step.pending],
            "fewest_ready": {each.workload.path: each.fewest_ready for each in step.touched},
            "planned": {
                "pods": step.planned_pods,
                "down": [ref.path for ref in step.planned_down],
                "pending": [ref.path for ref in step.planned_pending],
            },
            **{
                name: (at := getattr(step, name)) and utc(at)
                for name in ("began", "work_began", "work_ended", "ended")
            },
        }
        for step in window.steps
    ]
    return {
        "ok": outcome.is_ok(window),
        "rehearsed": False,
        "id": window.id,
        "ending": window.ending,
        "paused": window.paused,
        "owners": list(window.owners),
        "stops": [{"began": utc(stop.began), "resumed": utc(stop.resumed)} for stop in window.stops],
        "rebalanced": [f"{move.namespace}/{move.name}" for move in window.rebalanced],
        "rebalance_gates": [_gate_document(gate) for gate in window.spreading_gates],
        "headline": words.headline(window, now),
        "began": utc(window.began),
        "ended": window.ended and utc(window.ended),
        "steps": steps,
        "workloads": [observed_workload_document(each) for each in window.workloads],
        "endpoint_gaps": [
            {"service": each.workload.path, "seconds": round(each.down_seconds, 3), "role": each.selects_role}
            for each in window.services
            if each.went_down
        ],
        "harm": {
            "down": [ref.path for ref in outcome.unagreed_outages(window)],
            "gaps": [each.workload.path for each in outcome.unagreed_gaps(window)],
            "services": [loss.service for loss in outcome.unagreed_losses(window)],
        },
        "fixes": [{"workload": ref.path} for ref in window.surged],
        "left_changed": words.left_changed_texts(window),
        "services": [
            {
                "service": loss.service,
                **counts_document(loss.counts),
                "uncounted": loss.uncounted,
                "lost_in_failover": loss.lost_in_failover,
                "lost_by_nodes_out": loss.lost_by_group,
                "proves": loss.proves,
                "gap": loss.problem,
            }
            for loss in window.losses
        ],
        "rebalance": [
            {"workload": c.workload.path, "node": c.node, "command": c.command} for c in window.crowded
        ],
    }


def spreading_document(plans: Sequence[Spreading]) -> Document:
    moves = [
        {"workload": plan.workload.path, "node": plan.node, "pods": [pod.name for pod in plan.to_move]}
        for plan in plans
    ]
    return {"ok": True, "rehearsed": False, "steps": [], "moves": moves}
