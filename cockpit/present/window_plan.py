"""A window's plan, as lines and as JSON."""

from collections.abc import Iterable

from rich.text import Text

from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.model.text import listing
from cockpit.model.window import WindowOptions
from cockpit.present.documents import Document, drain_document
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, heading, line, notes, wrapped
from cockpit.present.plans import field_lines
from cockpit.present.words import pace
from cockpit.present.words import window as words

MARKS = {
    Answer.OK: ("✓", GOOD),
    Answer.UNKNOWN: ("?", WARN),
    Answer.OUTAGE: ("✗", BAD),
    Answer.BLOCKED: ("✗", BAD),
}


def window_plan_lines(
    plan: WindowPlan, options: WindowOptions | None, context: str, width: int
) -> list[Text]:
    """Without `options`, it does not say what a run would do."""
    mark, tone = MARKS[plan.answer]
    lines = wrapped(
        line((words.answer_text(plan), "bold"), f" {words.totals_text(plan)}"), width, tone, f"{mark} "
    )
    if context:
        lines += [Text(), *field_lines("Context", context, width, f"bold {ACCENT}")]
    if options:
        lines += field_lines("Work", words.work_text(options), width)
        if proof := words.proof_text(options):
            lines += field_lines("Restart", proof, width)
        for text in words.brake_texts(options):
            lines += field_lines("Also", text, width)
        lines += field_lines("Limit", words.limit_text(options), width)
    if plan.may_start:
        lines += field_lines("Time", pace.duration_text(plan), width)
        for number, text in enumerate(pace.pace_texts(plan)):
            lines += field_lines("" if number else "Pace", text, width)
    if options and options.services:
        probing = f"{listing(options.services, None)}, each {options.probe_rate:g} times a second"
        lines += field_lines("Probe", probing, width)
    lines.append(Text())
    name_width = max(map(len, plan.nodes))
    for number, step in enumerate(plan.steps, 1):
        lines += _step_lines(plan, step, f"{number:>{len(str(len(plan.steps)))}}", name_width, width)
    changes = [*map(words.surge_text, plan.surges.values())]
    changes += [words.mark_text(mark, nodes) for mark, nodes in words.marked_nodes(plan).items()]
    if changes:
        lines += heading("Temporary changes (--fix)" if plan.surges else "Temporary changes")
        lines += notes(changes, width, "", "  + ")
    if cautions := words.cautions(plan):
        lines += [Text(), *notes(cautions, width)]
    return [*lines, Text(), *wrapped(f"Not checked: {'; '.join(words.not_checked(plan))}.", width, FAINT)]


def _step_lines(plan: WindowPlan, step: StepPlan, number: str, name_width: int, width: int) -> list[Text]:
    mark, tone = MARKS[plan.standing(step)]
    indent, lines = " " * (len(number) + 3), []
    for node in step.nodes:
        verdict = plan.verdict(step, node)
        head = line((f"{number} ", FAINT), (f"{mark} ", tone), (f"{node:<{name_width}}  ", "bold"))
        head.append(f"{verdict:<7}  ", MARKS[verdict][1])
        pods = words.node_text(step, node)
        lines += [line(head, pods)] if head.cell_len + len(pods) <= width else [head, line(indent, pods)]

    def add(remarks: Iterable[words.Remark | str], sign: str, style: str) -> None:
        for remark in filter(None, remarks):
            whole = words.Remark(remark) if isinstance(remark, str) else remark
            lines.extend(_remark_lines(whole, indent, sign, style, width))

    add([words.CONTESTED] if step.contested else [], "?", WARN)
    add(words.blocked_remarks(plan, step), "✗", BAD)
    add([words.down_remark(step, down) for down in step.down if not down.allowed], "✗", BAD)
    add([words.down_remark(step, down) for down in step.down if down.allowed], "!", WARN)
    add(words.doubt_remarks(step), "?", WARN)
    add(words.allowance_texts(step), "·", "")
    add([words.first_text(step), *words.pending_remarks(step), words.restarted_jobs_text(step)], "·", "")
    if step.surges:
        add([f"First, a replica is added to {words.paths(s.workload.ref for s in step.surges)}."], "+", "")
    return lines


def _remark_lines(remark: words.Remark, indent: str, sign: str, style: str, width: int) -> list[Text]:
    lines, blank = wrapped(remark.fact, width, style, f"{indent}{sign} "), f"{indent}       "
    for number, cause in enumerate(remark.causes):
        lines += wrapped(cause, width, "", blank if number else f"{indent}  Why  ")
    for number, action in enumerate(remark.actions):
        advice, program, arguments = action.partition(" kubectl ")  # A command gets a line, to be copied.
        lines += wrapped(advice, width, ACCENT, blank if number else f"{indent}  Do   ")
        lines += wrapped(f"{program}{arguments}".strip(), width, ACCENT, f"{blank}  ") if program else []
    return lines


def planned_pods(plan: WindowPlan, step: StepPlan, node: str) -> list[Document]:
    drain = plan.as_drain(step, node)
    documents: list[Document] = drain_document(drain)["pods"]
    return [
        document | {"name": planned.pod.real_name, "moved_before": bool(planned.pod.stands_for)}
        for planned, document in zip(drain.pods, documents, strict=True)
    ]


def window_plan_document(plan: WindowPlan) -> Document:
    steps = [
        {
            "node": node,
            "group": group,
            "verdict": plan.verdict(step, node),
            "pods": planned_pods(plan, step, node),
            "evicted_first": [f"{p.namespace}/{p.real_name}" for p in step.first if p.node == node],
            "down": [down.workload.path for down in step.down_on(node)],
            "pending": [ref.path for ref in step.pending_on(node)],
            "fixes": [s.workload.ref.path for s in step.surges],
            "estimated_seconds": round(plan.seconds_of(step)),
            "reasons": words.reason_texts(plan, step, node),
        }
        for group, step in enumerate(plan.steps, 1)
        for node in step.nodes
    ]
    return {
        "ok": plan.ok,
        "rehearsed": False,
        "verdict": plan.answer,
        "headline": words.answer_text(plan),
        "at_once": plan.at_once,
        "moved": len(plan.moves),
        "moved_twice": plan.moved_twice,
        "runs": plan.runs,
        "fixes": [{"workload": ref.path, "change": words.surge_text(s)} for ref, s in plan.surges.items()],
        "node_changes": [
            {"key": mark, "nodes": nodes, "change": words.mark_text(mark, nodes)}
            for mark, nodes in words.marked_nodes(plan).items()
        ],
        "steps": steps,
        "estimated_seconds": round(plan.seconds),
        "pace": [
            {"workload": strain.group.path, "turns": turns, "reason": pace.pace_text(plan, strain, turns)}
            for strain, turns in plan.pace_setters
        ],
        "warnings": words.cautions(plan),
        "not_checked": words.not_checked(plan),
    }
