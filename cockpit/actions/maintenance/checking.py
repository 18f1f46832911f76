"""Plans on fresh data: of a whole window before it starts, and of each step just before it is taken."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from cockpit.actions.drain import dry_run_evictions
from cockpit.analysis.disruption.changes import uncordon
from cockpit.analysis.disruption.drain import hooks_see_evictions
from cockpit.analysis.disruption.harm import is_allowed_to_stop
from cockpit.analysis.disruption.operator_health import HealthQuestion, health_questions, storage_pods
from cockpit.analysis.disruption.operators import may_move_live
from cockpit.analysis.disruption.pod_plan import with_unasked_webhooks
from cockpit.analysis.disruption.serving import stays_on_node
from cockpit.analysis.window.plan import WindowPlan, plan_groups, plan_window, safest_order
from cockpit.analysis.window.step import Setting
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.kube.client import Client
from cockpit.model.cluster import Cluster
from cockpit.model.window import Phase, Window, WindowOptions, WindowRules
from cockpit.sources.drain import read_for_nodes
from cockpit.sources.operator_health import unhealthy_operators
from cockpit.sources.outage_names import require_known_outages
from cockpit.system.tasks import in_thread


async def _setting(
    client: Client, cluster: Cluster, nodes: Sequence[str], rules: WindowRules
) -> tuple[Setting, bool]:
    """Returns the plan's setting, and True if an admission hook may refuse evictions and was not asked."""
    now = time.time() + client.clock_offset
    has_hooks = hooks_see_evictions(cluster)
    pods = [pod for node in nodes for pod in cluster.pods.on_node(node) if not stays_on_node(pod)]
    if not has_hooks:  # A dump may merely lack KubeVirt's webhook.
        pods = list(filter(may_move_live, pods))
    refusals, forbidden = await dry_run_evictions(client, cluster, pods, budgets_too=False)
    if forbidden:
        refusals = with_unasked_webhooks(refusals, pods)
    return Setting(rules, now, refusals), forbidden and has_hooks


async def preview(
    client: Client, nodes: Sequence[str], options: WindowOptions, may_reorder: bool
) -> tuple[Cluster, WindowPlan]:
    cluster, rules = await read_for_nodes(client, nodes), options.rules
    await require_known_outages(client, cluster, rules.allowed_outages)
    if may_reorder:
        nodes = safest_order(cluster, [node for node in cluster.nodes if node.name in nodes])
    setting, in_doubt = await _setting(client, cluster, nodes, rules)
    plan = await in_thread(lambda: plan_window(cluster, nodes, setting, may_reorder, in_doubt))
    steps = await _with_operator_health(client, cluster, plan)
    return cluster, replace(plan, steps=steps, flags=tuple(client.flags), timeout=options.timeout)


async def _with_operator_health(client: Client, cluster: Cluster, plan: WindowPlan) -> tuple[StepPlan, ...]:
    """Adds each operator that is not known to be healthy to the first step that has one of its Pods."""
    first_steps: dict[HealthQuestion, StepPlan] = {}
    for step in plan.steps:
        pods = [each.pod for each in step.pods]
        if step is plan.steps[0]:  # The window asks these after every node, wherever they run.
            pods += storage_pods(cluster)
        needed = (pod for pod in pods if not is_allowed_to_stop(plan.rules, cluster, pod))
        for question in health_questions(cluster, needed):
            first_steps.setdefault(question, step)
    answers = await unhealthy_operators(client, cluster, first_steps)
    return tuple(
        replace(step, operators_unhealthy=tuple(a for a in answers if first_steps[a.question] is step))
        for step in plan.steps
    )


async def recheck(
    client: Client, nodes: Sequence[str], rules: WindowRules, cordoned_by_us: Sequence[str]
) -> WindowPlan:
    cluster = await read_for_nodes(client, nodes)
    cluster = uncordon(cluster, cordoned_by_us)  # so that the plan knows that they will take Pods again
    setting, in_doubt = await _setting(client, cluster, nodes, rules)
    return await in_thread(lambda: plan_groups(cluster, [tuple(nodes)], setting, in_doubt))


async def replan(
    client: Client, window: Window, options: WindowOptions, new_outages: Sequence[str]
) -> WindowPlan | None:
    """Plans the nodes that a stopped window has not begun, as if those under way were back in service."""
    waiting = [step for step in window.steps if step.phase is Phase.NOT_STARTED and not step.skipped]
    cluster = await read_for_nodes(client, [step.node for step in waiting])
    await require_known_outages(client, cluster, new_outages)
    by_group = groupby((step for step in waiting if cluster.node(step.node)), key=lambda step: step.group)
    if not (groups := [tuple(step.node for step in steps) for _, steps in by_group]):
        return None
    cluster = uncordon(cluster, [step.node for step in window.steps if window.has_cordoned(step.node)])
    setting, in_doubt = await _setting(
        client, cluster, [node for group in groups for node in group], options.rules
    )
    plan = await in_thread(lambda: plan_groups(cluster, groups, setting, in_doubt))
    steps = await _with_operator_health(client, cluster, plan)
    return replace(plan, steps=steps, flags=tuple(client.flags), timeout=options.timeout)
