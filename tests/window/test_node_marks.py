"""What a window's plan says of load balancers, node autoscalers and GitOps agents."""

from dataclasses import replace

import pytest

from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.window.plan import plan_window
from cockpit.analysis.window.step import Setting
from cockpit.model.objects import Service
from cockpit.model.window import NodeMark, WindowRules
from cockpit.present.window_plan import window_plan_document
from tests.analysis.build import cluster, node
from tests.window.test_plan import NODES, deployment, planned, text

FRONT = Service("front", "shop", load_balancer=True)
OUT = NodeMark.OUT_OF_BALANCERS


def changes(plan):
    return {each["key"]: each["nodes"] for each in window_plan_document(plan)["node_changes"]}


def test_only_a_cluster_with_a_load_balancer_has_its_nodes_labelled():
    assert changes(planned(*NODES, replace(FRONT, load_balancer=False))) == {}
    plan = planned(*NODES, FRONT)
    assert changes(plan) == {OUT: ["a", "b"]} and OUT in text(plan)


def test_the_last_node_in_the_balancers_stays_in_them_and_one_that_is_out_stays_out():
    assert changes(planned(node("a"), node("b", labels={OUT.value: ""}), FRONT)) == {}


def test_each_autoscaler_gets_its_own_annotation_unless_the_node_has_it():
    pooled = {"karpenter.sh/nodepool": "general"}
    kept = node("c", labels=pooled, keep_mark=f"{NodeMark.KEPT_FROM_KARPENTER}=true")
    seen = replace(cluster(node("a", labels=pooled), node("b"), kept), node_autoscaler="cluster-autoscaler")
    plan = plan_window(seen, list("abc"), Setting(WindowRules(), 0))
    assert changes(plan) == {
        NodeMark.KEPT_FROM_KARPENTER: ["a"],
        NodeMark.KEPT_FROM_CLUSTER_AUTOSCALER: ["b"],
    }


@pytest.mark.parametrize(
    ("tool", "answer"), [("Argo CD", Answer.UNKNOWN), ("Flux", Answer.UNKNOWN), ("Helm", Answer.OK)]
)
def test_an_extra_replica_is_in_doubt_where_an_agent_syncs_the_workload(tool, answer):
    plan = planned(*NODES, *deployment("a", managers=(tool,)), nodes="a", fix=True)
    assert plan.answer is answer
    assert ("may take the extra replica away" in text(plan)) == (answer is Answer.UNKNOWN)
