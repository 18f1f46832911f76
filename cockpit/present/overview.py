"""The overview's two tables, and its JSON."""

from collections.abc import Collection, Mapping, Sequence

from rich.text import Text

from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.overview import NodeSummary, Overview, RolloutSummary, Trouble, WorkloadSummary
from cockpit.model.objects import Node
from cockpit.model.workload import SHORT_KINDS
from cockpit.present.documents import Document
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, Column, fitted_table, line, meter, notes
from cockpit.present.names import shortened
from cockpit.present.node_cards import NodeCard, card_lines, cards_that_fit
from cockpit.present.window_plan import MARKS
from cockpit.present.words import overview as words
from cockpit.present.words.access import unread_text
from cockpit.present.words.amounts import cpu_text, memory_text
from cockpit.present.words.drain import headline
from cockpit.present.words.sentences import capital

_GRAVE = (Trouble.NO_READY_POD, Trouble.POD_STUCK, Trouble.PAST_DEADLINE)
_LEAST_IMAGE, _USUAL_PROBLEM = 12, 44  # columns
_LEAST_REMARK = 26  # columns that the last cell of a row keeps


def _with_remarks(
    columns: list[Column], heading: str, remarks: list[Text], width: int, kept: int = _LEAST_REMARK
) -> list[Text]:
    """The last column may be cut short, so that it does not push all the others out."""
    room = min(kept, max((remark.cell_len for remark in remarks), default=0))
    rows = fitted_table(columns, width - room - 2)
    start = max(row.cell_len for row in rows) + 2
    ends = [Text(heading if room else "", FAINT), *remarks]
    return [line(row, " " * (start - row.cell_len), end) for row, end in zip(rows, ends, strict=True)]


def _free(each: NodeSummary, resource: str, width: int) -> Text:
    if each.free is None or not each.node.allocatable.get(resource):
        return Text("unknown", FAINT)
    free = each.free[resource]
    text = cpu_text(free) if resource == "cpu" else memory_text(free / 1000)
    used = 1 - free / each.node.allocatable[resource]
    return line(meter(used, 8, WARN if used > 0.85 else ACCENT), f" {text}") if width >= 130 else Text(text)


def _drain(node: Node, plan: DrainPlan | None, problem: str) -> Text:
    if node.window_note:
        return Text(f"▶ {words.held_text(node)}", WARN)
    if plan is None:
        return Text(f"? unknown: {problem}", WARN) if problem else Text("checking…", FAINT)
    mark, tone = MARKS[plan.answer]
    why = words.drain_text(plan)
    if why and tone == GOOD:
        mark, tone = "!", WARN
    return line((f"{mark} {plan.answer} ", tone), why)


def _state(node: Node) -> Text:
    is_out = node.cordoned or node.window_note
    return Text(words.node_state(node), (WARN if is_out else GOOD) if node.ready else BAD)


def _state_and_past(each: NodeSummary) -> Text:
    past = words.absence_text(each)
    return line(_state(each.node), (f", {past}", WARN)) if past else _state(each.node)


def node_picture(
    nodes: Sequence[NodeSummary], marked: Collection[str], width: int, height: int
) -> list[Text]:
    """Draws each node with its Pods. It draws nothing unless all the nodes fit, and their Pods are known."""
    if not nodes or len(nodes) > cards_that_fit(width, height) or not all(each.contents for each in nodes):
        return []
    return card_lines([_card(each, each.node.name in marked) for each in nodes], width, height)


def _card(each: NodeSummary, is_marked: bool) -> NodeCard:
    node, facts = each.node, []
    if not node.ready:
        mark, tone = "✗", BAD
    elif node.window_note or node.cordoned:
        mark, tone = "▶" if node.window_note else "!", WARN
    else:
        mark, tone = ("◆", ACCENT) if is_marked else ("·", "")
    if tone in (BAD, WARN):
        facts.append(line(_state(node), (", in a window" if node.window_note else "", WARN)))
    gauges = [
        (name, 1 - each.free[resource] / node.allocatable[resource])
        for resource, name in (("cpu", "CPU"), ("memory", "mem"))
        if each.free is not None and node.allocatable.get(resource)
    ]
    return NodeCard(node.name, mark, tone, facts, each.contents, gauges)


def node_table(
    nodes: Sequence[NodeSummary],
    drains: Mapping[str, DrainPlan],
    width: int,
    marked: Collection[str] = (),
    problem: str = "",
) -> list[Text]:
    """A heading, and a line for each node."""
    if not nodes:
        return []
    names = shortened((each.node.name for each in nodes), max(13, width // 4))
    groups = shortened((each.group for each in nodes), max(13, width // 6))
    labels = [
        line(("◆ " if each.node.name in marked else "  ", ACCENT), names[each.node.name]) for each in nodes
    ]
    columns = [
        Column("  node", labels),
        Column("zone, pool", [Text(groups[each.group], FAINT) for each in nodes], goes=3),
        Column("state", list(map(_state_and_past, nodes))),
        Column("version", [Text(each.node.version, FAINT) for each in nodes], goes=4),
        Column("Pods", [Text("" if each.pods is None else f"{each.pods:,}") for each in nodes], goes=5),
        Column("free CPU", [_free(each, "cpu", width) for each in nodes], goes=1),
        Column("free memory", [_free(each, "memory", width) for each in nodes], goes=2),
    ]
    return _with_remarks(
        columns, "a drain now", [_drain(e.node, drains.get(e.node.name), problem) for e in nodes], width
    )


def _tone(each: WorkloadSummary) -> str:
    if not each.troubles and each.harmed:
        return WARN
    if not each.troubles:
        return ACCENT if each.rollout else GOOD
    return BAD if each.troubles[0] in _GRAVE else WARN


def workload_table(workloads: Sequence[WorkloadSummary], unread: Collection[str], width: int) -> list[Text]:
    """A heading, and a line for each workload."""
    if not workloads:
        return []
    names = shortened((each.workload.ref.path for each in workloads), max(20, width // 3))
    marks = {GOOD: "✓ ", ACCENT: "▶ ", WARN: "! ", BAD: "✗ "}
    counts = [f"{each.ready:,}/{each.workload.replicas:,}" for each in workloads]
    taken = max(map(len, names.values())) + max(len("Ready"), *map(len, counts)) + _LEAST_REMARK + 8
    image_width = max(_LEAST_IMAGE, min(width // 4, width - taken))

    def image(each: WorkloadSummary) -> Text:
        is_changing = each.rollout and each.rollout.old_images
        return Text(words.image_text(each, image_width), ACCENT if is_changing else "")

    def autoscalers(each: WorkloadSummary) -> Text:
        if each.autoscalers:
            return Text(words.autoscaler_text(each.autoscalers[0]))
        return Text("unknown" if "HorizontalPodAutoscaler" in unread else "none", FAINT)

    def budget(each: WorkloadSummary) -> Text:
        if not each.budgets and "PodDisruptionBudget" in unread:
            return Text("unknown", FAINT)
        return Text(words.budget_text(each), "" if each.budgets else FAINT)

    columns = [
        Column(
            "  workload", [line((marks[_tone(e)], _tone(e)), names[e.workload.ref.path]) for e in workloads]
        ),
        Column(
            "kind",
            [Text(SHORT_KINDS.get(e.workload.kind, e.workload.kind), FAINT) for e in workloads],
            goes=5,
        ),
        Column(
            "Ready",
            [
                Text(text, _tone(e) if e.ready < e.workload.replicas else "")
                for e, text in zip(workloads, counts, strict=True)
            ],
        ),
        Column("image", list(map(image, workloads))),
        Column("HPA", list(map(autoscalers, workloads)), goes=4),
        Column("budget", list(map(budget, workloads)), goes=2),
        Column("rollout", [Text(words.rollout_text(each), ACCENT) for each in workloads], goes=3),
    ]
    problems = [Text(capital("; ".join(words.remarks(each))), _tone(each)) for each in workloads]
    return _with_remarks(columns, "problems", problems, width, min(_USUAL_PROBLEM, width * 3 // 5))


def unread_here(found: Overview, namespace: str | None) -> set[str]:
    """Kinds that could not be read even in the one namespace that is shown."""
    only_one = namespace or "Deployment" in found.unread
    return {kind for kind, unread in found.unread.items() if unread.namespace or not only_one}


def overview_lines(
    found: Overview, drains: Mapping[str, DrainPlan], namespace: str | None, width: int
) -> list[Text]:
    return [
        Text(words.nodes_answer(found, drains), "bold"),
        *node_table(found.nodes, drains, width),
        Text(),
        Text(words.workloads_answer(found, namespace), "bold"),
        *workload_table(found.workloads, unread_here(found, namespace), width),
        *notes(words.gaps(found), width),
    ]


def _drain_headline(node: Node, plan: DrainPlan) -> str:
    return f"{node.name} is {words.held_text(node)}." if node.window_note else headline(plan)


def _rollout_document(rollout: RolloutSummary) -> Document:
    return {
        "new_ready": rollout.ready,
        "new_not_ready": rollout.not_ready,
        "old_images": list(rollout.old_images.values()),
    }


def overview_document(found: Overview, drains: Mapping[str, DrainPlan]) -> Document:
    nodes = [
        {
            "name": each.node.name,
            "ready": each.node.ready,
            "cordoned": each.node.cordoned,
            "zone": each.node.zone,
            "group": each.group,
            "version": each.node.version,
            "pods": each.pods,
            "free_millicores": each.free and each.free.get("cpu"),
            "free_bytes": each.free and each.free.get("memory", 0) // 1000,
            "drain": words.drain_answer(each.node, drains[each.node.name]),
            "drain_headline": _drain_headline(each.node, drains[each.node.name]),
            "window": each.node.window_note or None,
        }
        for each in found.nodes
    ]
    workloads = [
        {
            "namespace": each.workload.namespace,
            "kind": each.workload.kind,
            "name": each.workload.name,
            "ready": each.ready,
            "desired": each.workload.replicas,
            "updated": each.workload.updated,
            "images": [container.image for container in each.workload.template.spec.apps],
            "rollout": each.rollout and _rollout_document(each.rollout),
            "hpas": [autoscaler.name for autoscaler in each.autoscalers],
            "budgets": [{"name": budget.name, "allowed": budget.allowed} for budget in each.budgets],
            "problems": words.problems(each),
        }
        for each in found.workloads
    ]
    return {
        "nodes": nodes,
        "workloads": workloads,
        "not_checked": list(map(unread_text, found.unread.values())),
    }
