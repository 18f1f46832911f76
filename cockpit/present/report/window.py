"""A window's report, for the change ticket."""

from collections.abc import Mapping

from cockpit.analysis.window import outcome
from cockpit.analysis.window.plan import WindowPlan
from cockpit.kinds import kind_of
from cockpit.model.availability import Availability
from cockpit.model.text import count, listing, plural, span, utc
from cockpit.model.window import Ending, NodeStep, Phase, Window, Work
from cockpit.model.workload import Ref
from cockpit.present.documents import Document, counts_document
from cockpit.present.report.outline import Section
from cockpit.present.window_plan import planned_pods
from cockpit.present.words import window_run as words
from cockpit.present.words.loss import failures_text, loss_text
from cockpit.present.words.window import paths

_WORK = {
    Work.COMMAND: "Its work is a command, run for each empty node.",
    Work.BY_HAND: "Its work is done by hand, on each empty node.",
    Work.NOTHING: "It was a drill: no work was done on the nodes.",
}


def window_title(window: Window) -> str:
    return f"Maintenance window {window.id} on {window.context}"


def window_period(window: Window, now: float) -> str:
    return f"{utc(window.began)} to {utc(window.ended or now)}"


def window_sections(window: Window, now: float) -> list[Section]:
    sections = [
        Section("Outcome", _outcome(window, now)),
        Section("Nodes", table=_node_table(window)),
        Section("Planned against actual", _differences(window)),
        Section("Requests lost", _losses(window)),
    ]
    if window.crowded:
        rows = [[f"{c.workload.path}", f"{c.pods:,} on {c.node}", c.command] for c in window.crowded]
        why = "Kubernetes moves no Pod back by itself. A rolling restart spreads them again."
        sections.append(Section("Left on one node", [why], [["Workload", "Pods", "To spread them"], *rows]))
    return sections


def _outcome(window: Window, now: float) -> list[str]:
    moves = [move for step in window.steps for move in step.moves]
    texts = [
        words.headline(window, now),
        _WORK[window.work],
        f"{count(len(moves), 'Pod was', 'Pods were')} evicted.",
    ]
    unagreed = outcome.unagreed_outages(window)
    for ref in outcome.went_down(window):
        allowed = "" if ref in unagreed else ", which you had allowed"
        texts.append(f"{ref.kind} {words.outage_text(window, [ref])}{allowed}.")
    for seen in (*outcome.lost_majority(window), *outcome.emptied_services(window)):
        agreed = ", while its role moved to another Pod" if seen.selects_role else ", which you had allowed"
        texts.append(f"{words.gap_text(seen)}{agreed if outcome.is_agreed(window, seen) else ''}.")
    if moves and not outcome.went_down(window):
        if window.resumes or window.went_stale:
            texts.append("While the cockpit was watching, each workload that lost a Pod kept a Ready one.")
        else:
            texts.append("Each workload that lost a Pod kept a Ready one throughout.")
    if window.went_stale:
        texts.append("For a time the API server was out of reach, and what happened meanwhile is unknown.")
    texts += [words.uncordoned_early_text(step.node) for step in window.steps if step.uncordoned_early]
    if window.surged:
        texts.append(f"An extra replica ran for the moment, of {paths(window.surged, None)}.")
    texts += [
        f"Someone else has changed {r.full_name} since, so it was left as it is." for r in window.overtaken
    ]
    if kept := [step.node for step in window.steps if step.stays_cordoned]:
        texts.append(f"Cordoned before the window, and left so: {listing(kept, None)}.")
    if window.resumes:
        texts.append(f"The window was resumed {plural(window.resumes, 'once', f'{window.resumes:,} times')}.")
    return texts + (words.state_texts(window) if window.ending in (None, Ending.STOPPED) else [])


def run_verdict(step: NodeStep) -> str:
    if step.phase in (Phase.DONE, Phase.NOT_STARTED):
        return str(step.phase)
    return "failed"


def _between(start: float | None, end: float | None) -> str:
    return span(end - start) if start and end else "-"


def _node_table(window: Window) -> list[list[str]]:
    rows = [
        [
            step.node,
            run_verdict(step) + (" (deleted)" if step.deleted else ""),
            utc(step.began)[11:19] if step.began else "-",
            _between(step.began, step.work_began),
            _between(step.work_began, step.work_ended),
            _between(step.work_ended, step.ended),
            f"{len(step.moves):,} ({step.planned_pods:,} planned)",
        ]
        for step in window.steps
    ]
    return [["Node", "Result", "Began, UTC", "Emptying", "Work", "Return", "Pods moved"], *rows]


def _differences(window: Window) -> list[str]:
    if not any(step.work_began for step in window.steps):
        return ["No node was emptied."]
    return plan_mistakes(window, also_agreed=True) or ["Each node that was emptied went as planned."]


def plan_mistakes(window: Window, also_agreed: bool = False) -> list[str]:
    texts = []
    for step in (step for step in window.steps if step.work_began):
        if len(step.moves) != step.planned_pods:
            texts.append(
                f"{step.node}: {count(len(step.moves), 'Pod')} moved, and {step.planned_pods:,} planned."
            )
        for what, planned, actual in (
            ("went down", step.planned_down, _down_in(window, step)),
            ("waited for the node", step.planned_pending, step.pending),
        ):
            if unplanned := [ref for ref in actual if ref not in planned]:
                texts.append(f"{step.node}: {paths(unplanned, None)} {what}, which the plan did not expect.")
            if also_agreed and (expected := [ref for ref in actual if ref in planned]):
                texts.append(f"{step.node}: {paths(expected, None)} {what}, as planned.")
            if spared := [
                ref for ref in planned if ref not in actual and not kind_of(ref).runs_to_completion
            ]:
                texts.append(f"{step.node}: {paths(spared, None)} never {what}, though the plan expected it.")
    return texts


def _down_in(window: Window, step: NodeStep) -> tuple[Ref, ...]:
    """A step counts only Ready Pods, so any other harm that it planned is looked for in the whole window."""
    gaps = (*outcome.lost_majority(window), *outcome.emptied_services(window))
    harmed = {each.behind or each.workload for each in gaps}
    return tuple(dict.fromkeys([*step.down, *(ref for ref in step.planned_down if ref in harmed)]))


def _losses(window: Window) -> list[str]:
    texts = []
    for loss in window.losses:
        text = f"{loss.service}: {loss_text(loss.counts)}."
        if loss.counts.lost:
            when = (
                f"{n:,} {f'while {out} was out' if out else 'between nodes'}"
                for out, n in loss.lost_by_group.items()
            )
            text += f" Of those, {failures_text(loss.counts)}; {listing(when, 10)}."
        if loss.uncounted:
            text += f" {count(loss.uncounted, 'more request was', 'more requests were')} not counted."
        texts.append(f"{text} {loss.problem}".strip())
    proves = dict.fromkeys(loss.proves for loss in window.losses)
    if not texts:
        return ["Unknown: no Service was probed. A Ready Pod does not prove that no request was lost."]
    return [*texts, *(f"About the prober: {text}" for text in proves), "Other Services were not probed."]


def availability_document(seen: Availability) -> Document:
    return {
        "namespace": seen.workload.namespace,
        "kind": seen.workload.kind,
        "name": seen.workload.name,
        "ready": seen.ready_before,
        "fewest_ready": seen.fewest_ready,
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
            "uncordoned_early": step.uncordoned_early,
            "gates": [
                {
                    "name": gate.awaited,
                    "since": utc(gate.since),
                    "opened": gate.opened and utc(gate.opened),
                    "reasons": list(gate.reasons),
                }
                for gate in step.gates
            ],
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
        "headline": words.headline(window, now),
        "began": utc(window.began),
        "ended": window.ended and utc(window.ended),
        "steps": steps,
        "workloads": [
            availability_document(each)
            | {
                "down_seconds": round(each.down_seconds, 3),
                "majority_lost": each.majority_lost,
                "seconds_without_majority": round(each.minority_seconds, 3),
            }
            for each in window.workloads
        ],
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
                "proves": loss.proves,
                "gap": loss.problem,
            }
            for loss in window.losses
        ],
        "rebalance": [
            {"workload": c.workload.path, "node": c.node, "command": c.command} for c in window.crowded
        ],
    }
