"""Rollouts on the lab: set image, undo, restart and scale beside kubectl, and what is said of them."""

import copy
import json

import pytest

from cockpit.actions import scale, template
from cockpit.decode.workloads import workload as decode_workload
from cockpit.kinds import KINDS
from cockpit.kinds.deployment import REVISION
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.model.action import Verb
from cockpit.model.errors import BadInput, Outdated, Refused
from cockpit.model.workload import CHANGE_CAUSE, LAST_APPLIED, Ref
from cockpit.present.words.rollout import ownership, rollout_headline, stuck_advice
from tests.actions.space import NOWHERE
from tests.analysis.scripted import pod_spec
from tests.support import all_of, until


def neutral(raw):
    """An object's template and annotations, less what must differ between twins."""
    found = copy.deepcopy(raw["spec"]["template"])
    del found["metadata"]["labels"]["app"]
    if "kubectl.kubernetes.io/restartedAt" in found["metadata"].get("annotations", {}):
        found["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"] = "then"
    # The controller writes the revision in its own time; it is compared through the history.
    annotations = raw["metadata"].get("annotations", {})
    return found, {key: annotations[key] for key in annotations.keys() - {CHANGE_CAUSE, REVISION}}


@pytest.mark.parametrize("kind", [kind.name for kind in KINDS.values() if Verb.UNDO in kind.verbs])
async def test_results_equal_kubectls(space, kind):
    containers = [{"name": "app", "image": "a:1"}, {"name": "proxy", "image": "p:1"}]
    spec = pod_spec(containers=containers, initContainers=[{"name": "setup", "image": "s:1"}], **NOWHERE)
    ours, theirs = await space.add(kind, "ours", spec), await space.add(kind, "theirs", spec)

    async def compare(newest):
        mine, other = await space.history(ours, newest), await space.history(theirs, newest)
        assert {n: r.template.spec for n, r in mine.items()} == {n: r.template.spec for n, r in other.items()}
        assert neutral(await space.get(ours)) == neutral(await space.get(theirs))
        return mine

    await compare(1)
    await space.do(template.set_image(space.client, ours, "proxy=p:2 setup=s:2"))
    await space.kubectl("set", "image", theirs, "proxy=p:2", "setup=s:2")
    history = await compare(2)
    assert [history[n].change_cause for n in (1, 2)] == ["", "set image setup=s:2 proxy=p:2"]

    # What a merge patch would leave behind in an undo.
    added = {
        "metadata": {"labels": {"new": "x"}},
        "spec": {"containers": [{"name": "app", "env": [{"name": "N"}]}]},
    }
    for ref in (ours, theirs):
        await space.patch(ref, {"metadata": {"annotations": {"later": "x"}}, "spec": {"template": added}})
    await compare(3)

    plan = await space.do(template.undo(space.client, ours, 1))
    await space.kubectl("rollout", "undo", theirs, "--to-revision=1")
    assert "Revision 1 comes back as revision 4." in plan.effects
    assert {"-  - image: p:2", "+  - image: p:1"} <= set(plan.diff)
    assert sorted(await compare(4)) == [2, 3, 4]

    await space.do(template.undo(space.client, ours))
    await space.kubectl("rollout", "undo", theirs)
    await compare(5)
    assert (await template.undo(space.client, ours, 5)).run is None

    await space.do(template.restart(space.client, ours))
    await space.kubectl("rollout", "restart", theirs)
    await compare(6)

    await space.do(template.set_image(space.client, ours, "*=all:3"))
    await space.kubectl("set", "image", theirs, "*=all:3")
    await compare(7)
    for images, complaint in [("x:1", "say which"), ("prox=x:1", "Did you mean proxy"), ("app=", "give an")]:
        with pytest.raises(BadInput, match=complaint):
            await template.set_image(space.client, ours, images)


async def test_a_preview_is_void_once_the_template_or_the_object_changes(space):
    client, ref = space.client, await space.add("Deployment", "web", pod_spec(**NOWHERE))
    await space.history(ref, 1)
    with pytest.raises(Refused, match="no earlier revision"):
        await template.undo(client, ref)

    plan = await template.set_image(client, ref, "demo:2")
    await space.do(scale.scale(client, ref, 3))
    await space.connection.perform(plan, lambda _: None)
    changed = decode_workload(ref.kind_key, await space.get(ref))
    assert (changed.replicas, changed.template.spec.images) == (3, "demo:2")
    await space.history(ref, 2)

    plans = [await template.undo(client, ref), await template.restart(client, ref)]
    await space.kubectl("set", "env", ref, "A=b")
    before = (await space.get(ref))["spec"]
    for plan in plans:
        with pytest.raises(Outdated, match="template"):
            await space.connection.perform(plan, lambda _: None)
    assert (await space.get(ref))["spec"] == before

    plan = await template.set_image(client, ref, "demo:3")
    await client.delete(path(ref.kind_key, space.name, ref.name))
    await space.script.add(ref.kind, space.name, ref.name, spec=before)
    with pytest.raises(Outdated, match="replaced"):
        await space.connection.perform(plan, lambda _: None)


async def test_previews_warn_of_pauses_and_of_tools_that_revert(space):
    client, ref = space.client, await space.add("Deployment", "web", pod_spec(**NOWHERE))
    marks = ("meta.helm.sh/release-name", "argocd.argoproj.io/tracking-id", LAST_APPLIED)
    metadata = {
        "annotations": dict.fromkeys(marks, "{}"),
        "labels": {"kustomize.toolkit.fluxcd.io/name": "x"},
    }
    await space.patch(ref, {"metadata": metadata, "spec": {"paused": True}})
    warnings = " ".join((await template.set_image(client, ref, "demo:2")).warnings)
    assert all(word in warnings for word in ("paused", "Helm", "Argo CD", "Flux"))
    assert "kubectl apply" not in warnings  # its manifest sets no image
    for refused in (template.undo, template.restart):
        with pytest.raises(Refused, match="rollout resume"):
            await refused(client, ref)


async def test_two_milestones_and_a_terminating_pod_that_still_serves(space):
    ref = Ref("Deployment", "shop", "web")
    async with space.watch(ref) as reach:
        await reach(lambda state: state.settled and len(state.serving) == 2)
        await space.do(template.set_image(space.client, ref, "demo:1.6.1"))
        await reach(lambda state: state.revisions[0].current and state.revisions[0].record.revision == 2)
        between = await reach(lambda state: state.available and state.old_pods)
        assert all(pod.terminating for pod in between.old_pods)
        assert "still serving" in rollout_headline(between.progress, ref)
        assert (
            rollout_headline((await reach(lambda state: state.settled)).progress, ref)
            == "Revision 2 is complete"
        )


async def test_each_stuck_rollout_names_its_cause(space):
    async def stuck(name, change, cause, later=0, **more):
        ref = await space.add("Deployment", name, **more)
        async with space.watch(ref) as reach:
            await reach(lambda state: state.settled)
            await space.patch(ref, {"spec": change})
            said = (cause, "1 old Pod still carries the traffic. You can undo the rollout.")
            await reach(
                lambda state: state.stuck and (state.stuck.cause, stuck_advice(state.stuck, ())) == said,
                later,
            )
            await space.do(template.undo(space.client, ref))
            await reach(lambda state: state.settled)
        return ref

    def container(**fields):
        return {"template": {"spec": {"containers": [{"name": "app", **fields}]}}}

    await space.kubectl("create", "quota", "gpus", "--hard=requests.example.com/gpu=0")

    async def counted():
        return (await space.client.get(path("ResourceQuota", space.name, "gpus")))["status"].get("used")

    await until(counted)
    slow = container(readinessProbe={"initialDelaySeconds": 900})
    pull, *_ = await all_of(
        stuck("pull", container(image="demo:nope"), "image pull"),
        stuck("crash", container(image="demo:crash"), "crash loop"),
        stuck("unready", container(image="demo:unready"), "readiness", later=60),
        stuck("nowhere", {"template": {"spec": NOWHERE}}, "unschedulable"),
        stuck("quota", container(resources={"limits": {"example.com/gpu": "1"}}), "quota"),
        stuck("late", {"progressDeadlineSeconds": 2, **slow}, "deadline"),
    )
    assert "was seen failing" in (await template.undo(space.client, pull)).warnings[0]


async def test_a_statefulset_stuck_after_undo_names_the_pod_to_delete(space):
    ref = await space.add("StatefulSet", "db", replicas=2)
    async with space.watch(ref) as reach:
        await reach(lambda state: state.settled)
        await space.do(template.set_image(space.client, ref, "demo:nope"))
        await reach(lambda state: state.stuck and state.stuck.undo_helps)
        await space.do(template.undo(space.client, ref))
        state = await reach(lambda state: state.stuck and "delete pod" in stuck_advice(state.stuck, ()))
        assert stuck_advice(state.stuck, ["--context", "lab"]).endswith(
            f"kubectl --context lab -n {space.name} delete pod db-1"
        )
        assert not state.stuck.undo_helps
        await space.kubectl("delete", "pod", "db-1", "--wait=false")
        assert (
            rollout_headline((await reach(lambda state: state.settled)).progress, ref)
            == "Revision 3 is complete"
        )


async def test_orphans_strangers_and_adopted_pods(space):
    spec = pod_spec(**NOWHERE)
    web = await space.add("Deployment", "web", spec)
    await space.add("Deployment", "canary", spec, labels={"app": "web", "track": "canary"})
    await space.script.pod(space.name, "orphan", {"app": "web"}, spec)
    async with space.watch(web) as reach:
        state = await reach(lambda state: len(state.others) == 2 and state.revisions[0].pods)
    assert [len(revision.pods) for revision in state.revisions] == [1]
    assert sorted(ownership(pod).split(" to ")[0] for pod in state.others) == [
        "an orphan: it has no controller",
        "has the same labels, but belongs",
    ]
    with pytest.raises(Refused, match="no earlier revision"):
        await template.undo(space.client, web)

    await space.script.pod(space.name, "stray", {"app": "bare"}, spec)
    await space.script.controllers_caught_up()
    bare = await space.add("ReplicaSet", "bare", spec, 2)
    async with space.watch(bare) as reach:
        state = await reach(lambda state: len(state.revisions[0].pods) == 2)
    assert [pod.name for pod in state.revisions[0].pods if pod.adopted] == ["stray"]
    plan = await space.do(template.set_image(space.client, bare, "demo:2"))
    assert "does not replace running Pods" in plan.warnings[0]
    assert decode_workload(bare.kind, await space.get(bare)).template.spec.images == "demo:2"


async def test_scaling_under_an_hpa_warns_and_its_bounds_can_move(space):
    client, ref = space.client, await space.add("Deployment", "web", pod_spec(**NOWHERE))
    with pytest.raises(BadInput, match="no HPA"):
        await scale.set_bounds(client, ref, 1, 2)
    await space.kubectl("autoscale", ref, "--min=1", "--max=4")
    assert "HPA web (1 to 4 replicas) owns the count" in (await scale.scale(client, ref, 3)).warnings[0]
    with pytest.raises(BadInput, match="above max"):
        await scale.set_bounds(client, ref, 5, None)
    await space.do(scale.set_bounds(client, ref, 2, None))
    (autoscaler,) = await read(client, "HorizontalPodAutoscaler", space.name)
    assert (autoscaler.minimum, autoscaler.maximum) == (2, 4)


async def test_a_namesake_made_since_the_preview_is_not_scaled(space):
    async def create():
        ref = await space.add("Deployment", "web", pod_spec(**NOWHERE))
        await space.kubectl("autoscale", ref, "--min=1", "--max=4")
        return ref

    ref = await create()
    plans = [await scale.scale(space.client, ref, 3), await scale.set_bounds(space.client, ref, 2, 5)]
    await space.kubectl("delete", ref, "hpa/web")
    await create()
    for plan in plans:
        with pytest.raises(Outdated, match="deleted or replaced"):
            await space.connection.perform(plan, lambda _: None)
    (autoscaler,) = await read(space.client, "HorizontalPodAutoscaler", space.name)
    assert ((await space.get(ref))["spec"]["replicas"], autoscaler.minimum) == (1, 1)


async def test_the_commands(space):
    refs = [await space.add(kind, name) for kind, name in [("Deployment", "web"), ("Deployment", "bad")]]
    await space.add("DaemonSet", "agent")
    await space.add("ReplicaSet", "bare")
    for ref in refs:
        await space.kubectl("rollout", "status", ref)

    async def succeeds(*words):
        ran = await space.cockpit(*words, "--yes", "-o", "json")
        assert (ran.code, ran.json["ok"], ran.json["state"]) == (0, True, "complete"), ran
        return ran.json["outcome"]

    async def follows():
        assert await succeeds("set-image", "web", "demo:1.6.1") == "Revision 2 is complete"
        assert await succeeds("undo", "deploy/web") == "Revision 3 is complete"
        assert "nothing to change" in await succeeds("set-image", "web", "app=demo:1.6.0")
        assert await succeeds("restart", "ds/agent") == "Revision 2 is complete"
        assert (
            await succeeds("scale", "rs/bare", "--replicas", "2")
            == "rs/bare is complete: it has all its Pods"
        )

    async def gives_up():
        ran = await space.cockpit("set-image", "bad", "demo:nope", "--yes", "-o", "json")
        assert (ran.code, ran.json["ok"]) == (1, False), ran
        assert ran.json["state"] == "stuck"
        assert all(words in ran.json["outcome"] for words in ("cannot be pulled", "cockpit undo deploy/bad"))
        retried = await space.cockpit("set-image", "bad", "demo:nope", "--yes", "--timeout", "1s")
        assert (retried.code, "nothing to change" in retried.out, "image pull" in retried.out) == (
            1,
            True,
            True,
        )

    await all_of(follows(), gives_up())
    before = json.dumps((await space.get(refs[0]))["spec"])
    refusals = {
        ("restart", "web"): 2,  # nobody to ask
        ("undo", "web", "--to-revision", "9", "--yes"): 2,
        ("undo", "rs/bare", "--yes"): 2,
        ("restart", "web", "--yes", "--readonly"): 3,
        ("restart", "deploy/web", "--yes", "--as", "nobody"): 3,
    }
    ran = await all_of(*(space.cockpit(*words) for words in refusals))
    assert [r.code for r in ran] == list(refusals.values()), ran
    assert json.dumps((await space.get(refs[0]))["spec"]) == before
