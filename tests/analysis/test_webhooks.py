"""An admission webhook that runs in the cluster is judged as it will be at each step."""

from dataclasses import replace

import pytest

from cockpit.analysis.disruption.drain import plan_drain
from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.analysis.window.plan import plan_window
from cockpit.analysis.window.step import Setting
from cockpit.decode.by_kind import DECODERS
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.makers import DryRun
from cockpit.model.objects import HOSTNAME
from cockpit.model.window import WindowRules
from cockpit.present.documents import drain_document
from tests.analysis.build import maker
from tests.analysis.dumps import app, machine, thing
from tests.analysis.dumps import ask as ask
from tests.window.test_plan import text

NODES = [machine("a"), machine("b")]
SERVICE = thing("Service", "gate", "policy", spec={"selector": {"app": "gate"}, "ports": [{"port": 443}]})
ONLY_SHOP = {"namespaceSelector": {"matchLabels": {"team": "shop"}}}
PINNED = {"nodeSelector": {HOSTNAME: "a"}}
WEB = app("web", "ab")


def webhook(resource="pods", **more):
    rules = [{"operations": ["CREATE"], "apiGroups": [""], "resources": [resource]}]
    client = {"service": {"namespace": "policy", "name": "gate"}}
    entry = {"name": "gate.example", "rules": rules, "clientConfig": client, **more}
    return thing("ValidatingWebhookConfiguration", "gate", "", webhooks=[entry])


def gate(hosts, **more):
    return [SERVICE, *app("gate", hosts, "policy", **more)]


def reading(*objects, unread=None):
    """As from a live cluster, whose server has accepted a dry run of each new Pod."""
    spaces = [thing("Namespace", name, "", {"team": name}) for name in ("shop", "policy")]
    records = [DECODERS[raw["kind"]](raw) for raw in (*NODES, *spaces, *objects)]
    cluster = Cluster.of(records, unread)
    makers = {pod.owner.uid: maker(pod, dry_run=DryRun.ACCEPTED) for pod in cluster.pods}
    return replace(cluster, makers=makers)


def window(*objects, nodes="a", unread=None, **rules):
    setting = Setting(WindowRules(**{"allowed_outages": ("policy/gate",), **rules}), 2e9)
    return plan_window(reading(*objects, unread=unread), list(nodes), setting)


def drained(*objects):
    plan = drain_document(plan_drain(reading(*objects), "a", DrainOptions(), 2e9))
    return {pod["name"]: pod for pod in plan["pods"]}


def test_a_webhook_can_deadlock_its_own_replacement():
    plan = window(webhook(), *gate("a"), *WEB)
    assert plan.answer is Answer.BLOCKED and "must admit its own Pods" in text(plan)
    pods = drained(webhook(), *gate("a"), *WEB)
    assert (pods["gate-0"]["fits"], pods["web-0"]["fits"]) == (False, False)
    assert "Service policy/gate has no Ready Pod by then" in pods["web-0"]["fit"]


@pytest.mark.parametrize(
    "harmless",
    [
        webhook(failurePolicy="Ignore"),
        webhook("configmaps"),
        webhook(clientConfig={"url": "https://gate.example"}),
        webhook(**ONLY_SHOP),
        webhook(objectSelector={"matchLabels": {"app": "web"}}),
    ],
)
def test_a_webhook_that_comes_back_or_is_not_needed_only_delays(harmless):
    assert window(harmless, *gate("a"), *WEB).answer is Answer.OK
    assert all(pod["fits"] for pod in drained(harmless, *gate("a"), *WEB).values())


def test_a_window_keeps_one_of_its_pods_but_a_drain_takes_both():
    assert window(webhook(), *gate("aa"), *WEB, nodes="ab").answer is Answer.OK
    assert drained(webhook(), *gate("aa"), *WEB)["gate-1"]["fits"] is False
    assert all(pod["fits"] for pod in drained(webhook(), *gate("ab"), *WEB).values())


def test_an_extra_replica_avoids_the_deadlock():
    assert window(webhook(), *gate("a"), *WEB, fix=True, allowed_outages=()).answer is Answer.OK


def test_a_webhook_that_waits_for_its_node_may_leave_before_the_others():
    plan = window(webhook(**ONLY_SHOP), *gate("a", **PINNED), *WEB)
    assert plan.answer is Answer.UNKNOWN and "may have lost its last Ready Pod" in text(plan)
    assert drained(webhook(**ONLY_SHOP), *gate("a", **PINNED), *WEB)["web-0"]["fits"] is False


def test_conditions_that_only_the_server_can_judge_give_unknown():
    plan = window(webhook(matchConditions=[{"name": "some"}]), *gate("a"), *WEB)
    assert plan.answer is Answer.UNKNOWN and "gate.example may have to admit" in text(plan)


def test_unread_services_give_unknown():
    plan = window(webhook(), *gate("a")[1:], *WEB, unread={"Service": Unread("services")})
    assert plan.answer is Answer.UNKNOWN and "you may not list services" in text(plan)


def test_a_webhook_on_evictions_may_leave_before_the_pods_that_it_judges():
    plan = window(webhook("pods/eviction"), *gate("a"), *WEB)
    assert plan.answer is Answer.UNKNOWN and "gate.example must admit the eviction" in text(plan)
    pods = drained(webhook("pods/eviction"), *gate("a"), *WEB)
    assert (pods["gate-0"]["verdict"], pods["web-0"]["verdict"]) == ("evict", "wait")
    assert window(webhook("pods/eviction"), *gate("aa"), *WEB).answer is Answer.OK
    labelled = webhook("pods/eviction", objectSelector={"matchLabels": {"app": "web"}})
    assert window(labelled, *gate("a"), *WEB).answer is Answer.OK


def test_a_dump_is_in_doubt_only_about_the_pods_that_a_webhook_selects(ask):
    elsewhere = webhook(namespaceSelector={"matchLabels": {"team": "bank"}})
    assert ask("drain a --dry-run", [*NODES, elsewhere, *WEB]).json["fits"] is True
    assert ask("drain a --dry-run", [*NODES, webhook(**ONLY_SHOP), *WEB]).json["fits"] is None
    unlisted = app("web", "ab", "bank")  # The dump does not hold this namespace, so its labels are unknown.
    (planned,) = ask("drain a --dry-run", [*NODES, elsewhere, *unlisted]).json["pods"]
    assert "gate judges new Pods" in planned["fit"]
