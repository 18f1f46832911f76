"""The manifests in docs/rbac, and what the panes say with less, judged by the real authorizer."""

from contextlib import aclosing
from pathlib import Path

import pytest
import yaml

from cockpit.actions import scale, template
from cockpit.actions.cordon import cordon
from cockpit.actions.drain import drain
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.engine.files import snapshot_of
from cockpit.engine.live import LiveEngine
from cockpit.engine.reader import Reader
from cockpit.kube.access import require_access
from cockpit.kube.lists import read_node
from cockpit.kube.paths import path
from cockpit.model.errors import BadInput, CockpitError, NotAllowed
from cockpit.model.workload import Ref
from cockpit.present.panes import PANES
from cockpit.present.panes.view import Frame
from cockpit.present.words.findings import message_and_fix
from cockpit.present.words.pod import pod_description
from cockpit.sources.targets import resolve, workloads_in
from tests.support import LONGEST_WAIT, all_of, cockpit, connection_to, kubectl, until

MANIFESTS = Path(__file__).parents[2] / "docs" / "rbac"
WEB = Ref("Deployment", "shop", "web")
# What a user has less than the one-namespace Role, and the panes that must name it.
LACKS = {
    "pods": ["Spread", "Rollout"],
    "replicasets": ["Rollout"],
    "horizontalpodautoscalers": ["HPA"],
    "poddisruptionbudgets": ["PDB"],
    "deployments": ["HPA", "Spread", "Rollout", "PDB"],
}


async def allowed(lab, user, resource):
    async with connection_to(lab, impersonate=user) as connection:
        try:
            return await connection.client.get(resource)
        except CockpitError:
            return None


@pytest.fixture(autouse=True)
async def users(lab):
    async def bind(client, user, kind, role, namespace=None):
        body = {
            "metadata": {"name": f"{user}-{role}"},
            "roleRef": {"kind": kind, "name": role},
            "subjects": [{"kind": "User", "name": user}],
        }
        await client.create(path("RoleBinding" if namespace else "ClusterRoleBinding", namespace), body)

    async def grant():
        await kubectl(lab, "apply", "--validate=false", "-f", MANIFESTS)
        rules = yaml.safe_load((MANIFESTS / "one-namespace.yaml").read_text())["rules"]
        async with connection_to(lab) as connection:
            client = connection.client
            for lack in LACKS:
                less = [rule | {"resources": [r for r in rule["resources"] if r != lack]} for rule in rules]
                body = {"metadata": {"name": lack}, "rules": [rule for rule in less if rule["resources"]]}
                await client.create(path("Role", "shop"), body)
                await bind(client, f"no-{lack}", "Role", lack, "shop")
            await bind(client, "tenant", "Role", "cockpit-one-namespace", "shop")
            await bind(client, "operator", "ClusterRole", "cockpit-traffic", "shop")
            await bind(client, "operator", "ClusterRole", "cockpit-operator")
            for user in ("operator", "reader"):
                await bind(client, user, "ClusterRole", "cockpit-read-only")
        await until(lambda: allowed(lab, "reader", path("Node")))
        await until(lambda: allowed(lab, "tenant", path("Pod", "shop")))

    if not await allowed(lab, "reader", path("Node")):  # once for each lab
        await grant()


def pane_text(name, engine):
    view = PANES[name](engine.snapshot, Frame(engine.now(), 200, 30, full=True))
    return " ".join([view.answer, *(row.plain for row in view.lines)])


async def test_a_role_in_one_namespace_is_enough_for_status(lab):
    words = ("status", "web", "--kubeconfig", lab.kubeconfig, "--as", "tenant")
    text, data = await all_of(cockpit(*words), cockpit(*words, "-o", "json"))
    assert (text.code, data.code) == (0, 0), text.err
    assert "you may not list and watch nodes" in text.out
    assert data.json["pods"]
    assert set(data.json["unseen"]) <= {"nodes", "leader"}


@pytest.mark.parametrize("resource", LACKS)
async def test_each_pane_names_what_it_lacks(lab, resource):
    async with (
        connection_to(lab, impersonate=f"no-{resource}") as connection,
        LiveEngine(connection) as engine,
    ):
        await engine.follow(WEB)
        lack = f"you may not list and watch {resource} in namespace shop"
        await engine.until(
            lambda _: all(lack in pane_text(pane, engine) for pane in LACKS[resource]), LONGEST_WAIT
        )
        for pane in LACKS[resource]:
            assert lack in pane_text(pane, engine)
        assert engine.snapshot.sources.stale_since is None


async def test_partial_sight_is_told_and_never_looks_empty(lab):
    async with connection_to(lab, impersonate="tenant") as connection:
        assert await workloads_in(connection.client, "shop") == [WEB]
        with pytest.raises(BadInput, match=r"you may not get statefulsets or daemonsets.*Did you mean web"):
            await resolve(connection.client, "wbe")
        assert any(
            "you may not list nodes" in message_and_fix(finding.evidence)[0]
            for finding in await Reader(connection).audit("shop")
        )
    async with connection_to(lab, impersonate="no-deployments") as connection:
        with pytest.raises(CockpitError, match='cannot list resource "deployments"'):
            await workloads_in(connection.client, "shop")
    async with connection_to(lab, impersonate="nobody") as connection:
        with pytest.raises(CockpitError, match='cannot get resource "deployments"') as raised:
            await resolve(connection.client, "web")
        assert raised.value.exit_code == 3


async def test_an_hpa_that_may_not_be_read_is_not_taken_to_be_absent(lab):
    async with connection_to(lab, impersonate="no-horizontalpodautoscalers") as connection:
        with pytest.raises(NotAllowed, match="list horizontalpodautoscalers"):
            await scale.set_bounds(connection.client, WEB, 1, 3)


async def test_a_drain_that_could_not_see_its_pods_cordons_nothing(lab):
    await kubectl(lab, "create", "clusterrole", "nodes", "--verb=get,list,patch", "--resource=nodes")
    await kubectl(lab, "create", "clusterrolebinding", "nodes", "--clusterrole=nodes", "--user=nodes")
    await until(lambda: allowed(lab, "nodes", path("Node")))
    async with connection_to(lab, impersonate="nodes") as connection:
        plan = await drain(connection.client, connection.changed_nodes, "lab-worker", DrainOptions())
        assert "may miss Pods or budgets" in plan.warnings[0]
        with pytest.raises(NotAllowed, match="you may not list pods"):
            await connection.perform(plan, lambda _: None)
        assert not (await read_node(connection.client, "lab-worker")).cordoned


async def test_a_command_for_pasting_names_the_kubeconfig_that_was_named(lab):
    words = ("restart", "web", "--kubeconfig", lab.kubeconfig, "--as", "operator", "--readonly")
    shown = f"kubectl --kubeconfig {lab.kubeconfig} --context lab --as operator -n shop rollout restart"
    assert shown in (await cockpit(*words)).out


async def test_the_read_only_role_sees_everything_and_changes_nothing(lab):
    async with connection_to(lab, impersonate="reader") as connection, LiveEngine(connection) as engine:
        await engine.follow(WEB)
        await engine.complete()
        assert await engine.until(
            lambda s: {"leader", "warnings"} <= s.sources.loaded and s.hpa.inputs.readings, LONGEST_WAIT
        )
        snapshot, client = engine.snapshot, connection.client
        assert snapshot.sources.problems == {}
        assert "forbidden" not in [reading.problem for reading in snapshot.hpa.inputs.readings.values()]
        await until(lambda: engine.snapshot.hpa.peak)  # until its Pods have samples, the HPA is not judged
        assert "not-checked" not in [finding.rule for finding in await Reader(connection).audit(None)]
        assert (await snapshot_of(connection)).taking.refusals == {}
        pod = snapshot.objects.pods[0]
        assert "forbidden" not in " ".join(pod_description(pod, await engine.read.events_of(pod), 0))
        async with aclosing(engine.read.log(pod, "web", previous=False)) as log:
            assert "serving" in await anext(log)
        for planning, lack in [
            (lambda: template.restart(client, WEB), "patch deployments in namespace shop"),
            (lambda: scale.scale(client, WEB, 3), "patch deployments/scale"),
            (lambda: scale.set_bounds(client, WEB, 1, 3), "patch horizontalpodautoscalers"),
            (lambda: cordon(client, connection.changed_nodes, "lab-worker", True), "patch nodes"),
        ]:
            with pytest.raises(NotAllowed, match=f"you may not {lack}"):
                await planning()


async def test_a_window_is_planned_with_the_read_only_role_and_run_with_the_operators(lab):
    words = ("maintain", "lab-control-plane", "--kubeconfig", lab.kubeconfig, "--as")
    assert (await cockpit(*words, "reader", "--dry-run")).code == 0
    refused = await cockpit(*words, "reader", "--yes")
    assert refused.code == 3 and "you may not create leases in namespace kube-system" in refused.err
    ran = await cockpit(*words, "operator", "--yes")
    assert ran.code == 0 and "The window is complete" in ran.out, ran.err


@pytest.mark.spoils_lab
async def test_the_operator_role_allows_every_write(lab):
    async with connection_to(lab, impersonate="operator") as connection:
        client, node = connection.client, "lab-control-plane"
        # A Pod that goes at once, so that the drain has something to evict and nothing to wait for.
        spec = {"nodeName": node, "terminationGracePeriodSeconds": 0}
        spec["containers"] = [{"name": "c", "image": "demo:1.6.0"}]
        await client.create(path("Pod", "shop"), {"metadata": {"name": "lodger"}, "spec": spec})
        for planning in [
            lambda: drain(client, connection.changed_nodes, node, DrainOptions(force=True)),
            lambda: cordon(client, connection.changed_nodes, node, False),
            lambda: template.set_image(client, WEB, "demo:1.6.1"),
            lambda: template.undo(client, WEB, 1),
            lambda: template.restart(client, WEB),
            lambda: template.set_paused(client, WEB, True),
            lambda: scale.scale(client, WEB, 3),
            lambda: scale.set_bounds(client, WEB, 2, 5),
        ]:
            plan = await planning()
            assert plan.run, plan.effects
            await connection.perform(plan, lambda _: None)
        assert await client.find(path("Pod", "shop", "lodger")) is None
        for verb, kind, subresource in [
            ("get", "Pod", "exec"),
            ("create", "Pod", "exec"),
            ("get", "Service", "proxy"),
            ("delete", "Pod", ""),
        ]:
            await require_access(client, verb, Ref(kind, "shop", "", "v1"), subresource)
        await require_access(client, "create", Ref("Job", "shop", "", "batch/v1"))
        with pytest.raises(CockpitError, match="forbidden"):
            await client.get("/api/v1/namespaces/shop/secrets")


async def test_an_operator_that_is_not_installed_is_no_gap_in_the_audit(lab):
    async with connection_to(lab, impersonate="tenant") as connection:
        said = " ".join(message_and_fix(f.evidence)[0] for f in await Reader(connection).audit("shop"))
        assert "statefulsets" in said and "rollouts" not in said
    async with connection_to(lab, impersonate="nobody") as connection:
        with pytest.raises(NotAllowed):
            await Reader(connection).audit("shop")
