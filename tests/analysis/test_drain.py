"""Drain plans beside what the real Eviction API, disruption controller and scheduler then do."""

import json
import random
import re
import shlex
from collections import Counter
from dataclasses import dataclass

import pytest

from cockpit.actions.drain import preview
from cockpit.analysis.disruption.pod_plan import DrainOptions, Verdict
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError
from cockpit.model.objects import HOSTNAME
from cockpit.model.selector import selects
from cockpit.present.words.drain import fix_text, reason_text, warning_texts
from cockpit.present.words.replacements import fit_text
from cockpit.sources.reader import Selection, read_cluster
from tests.analysis.scripted import Script, each, pod_spec, spread_rule, start_scripted_lab, workload
from tests.support import connection_to, kubectl, until

PDB, APP = "PodDisruptionBudget", {"app": "x"}
CASES = 60
RULES = [
    *({"minAvailable": value} for value in (0, 1, 1, 2, 2, 3, "34%", "50%", "100%")),
    *({"maxUnavailable": value} for value in (0, 1, 1, 1, 2, "0%", "10%", "50%", "100%")),
    {},
]


@pytest.fixture
def lab():
    """One for each test, since they change Nodes and read every Pod."""
    with start_scripted_lab() as running:
        yield running


@pytest.fixture
async def script(lab):
    async with connection_to(lab) as connection:
        yield Script(connection.client)


@dataclass
class Case:
    """One namespace: a workload and its budgets."""

    name: str
    owner: str  # ReplicaSet, none, or unscalable, which fails its budget's sync
    pinned: bool  # to the drained node, so that no replacement fits
    pods: list[tuple[str, str]]  # node, state
    budgets: list[dict]
    new_rule: dict | None  # set while the controller cannot answer, which leaves the status stale

    @classmethod
    def draw(cls, seed):
        pick = random.Random(seed).choice
        states = ["ready"] * 9 + ["broken"] * 3 + ["pending", "finished", "terminating"]
        pods = [(pick(["doomed", "doomed", "spare"]), pick(states)) for _ in range(pick([1, 2, 3, 3, 4, 5]))]
        owner = pick(["ReplicaSet"] * 9 + ["none", "none", "unscalable"])
        budgets = [
            {
                "selector": pick([{"matchLabels": APP}] * 8 + [{}, {}, None]),
                "unhealthyPodEvictionPolicy": pick([None, "IfHealthyBudget", "AlwaysAllow"]),
                **({"maxUnavailable": 1} if owner == "unscalable" else pick(RULES)),
            }
            for _ in range(pick([0, 2, 2] + [1] * 15))
        ]
        stale = owner != "unscalable" and pick(range(6)) == 0
        return cls(f"case-{seed}", owner, pick(range(4)) == 0, pods, budgets, pick(RULES) if stale else None)

    @property
    def spec(self):
        return pod_spec(nodeSelector={HOSTNAME: "doomed" if self.pinned else "spare"})

    def count(self, *states):
        return sum(state in states for _, state in self.pods)

    async def build(self, script):
        await script.namespace(self.name)
        owners = []
        if self.owner == "unscalable":
            uid = (await script.add("ConfigMap", self.name, "x"))["metadata"]["uid"]
            owners = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": uid, "controller": True}]
        for index, (node, state) in enumerate(self.pods):
            bound = {**self.spec, "nodeName": node}
            await script.pod(self.name, f"pod-{index}", APP, bound, state, ownerReferences=owners)

    async def adopt(self, script):
        if self.owner == "ReplicaSet":
            replicas = self.count("ready", "broken", "pending")
            await script.apply(self.name, workload("ReplicaSet", "x", APP, self.spec, replicas))

    async def label_budgets(self, script, frozen):
        for index in range(len(self.budgets)):
            patch = {"metadata": {"labels": {"frozen": "yes" if frozen else None}}}
            if frozen and self.new_rule is not None:
                patch["spec"] = {"minAvailable": None, "maxUnavailable": None, **self.new_rule}
            await script.client.patch(path(PDB, self.name, f"budget-{index}"), patch)


def rare_cases():
    def case(name, pinned, rule, *pods):
        return Case(name, "ReplicaSet", pinned, list(pods), [{"selector": {}, **rule}], None)

    ready, starting = ("doomed", "ready"), ("doomed", "pending")
    return [
        case("no-room", True, {"maxUnavailable": 1}, ready, ready, ready),
        case("no-room-for-the-starter", True, {"minAvailable": 1}, ready, starting),
        case("needs-nobody", False, {"maxUnavailable": 1}, ("doomed", "broken")),
        case("opens-later", False, {"minAvailable": 1}, ready, ("spare", "pending")),
    ]


async def settled(script, cases, start_pods):
    """Whether the controllers are done. With `start_pods`, plays the kubelets: broken Pods stay broken."""
    seen, quiet = await read_cluster(script.client, Selection(("Pod", PDB))), True
    for case in cases:
        pods = [pod for pod in seen.pods if pod.namespace == case.name and pod.active]
        healthy = sum(pod.ready for pod in pods)
        if case.owner == "ReplicaSet":
            quiet &= len(pods) == case.count("ready", "broken", "pending")
            quiet &= all(pod.owner and (pod.node or pod.message) for pod in pods)
        if start_pods:
            starting = [pod for pod in pods if pod.node and pod.phase == "Pending"]
            for pod in starting[: case.count("ready", "pending") - healthy]:
                await script.report(case.name, pod.name, "ready")
                quiet = False
        for budget in seen.budgets:
            if budget.namespace == case.name and not budget.failure:
                quiet &= not budget.stale and budget.healthy == (
                    healthy if selects(budget.selector, APP) else 0
                )
    return quiet


async def refuses(request):
    try:
        await request
    except ApiError as error:
        return "ValidatingAdmissionPolicy" in str(error)
    return False


async def test_verdicts_and_fixes_hold_on_random_budgets(script):
    client, cases = script.client, [*map(Case.draw, range(CASES)), *rare_cases()]
    # While a budget is frozen only evictions change its status, so "now" stays what the plan saw.
    thawed = "!has(oldObject.metadata.labels) || request.userInfo.username == 'system:apiserver'"
    await script.forbid("freeze", "policy", "poddisruptionbudgets/status", "UPDATE", thawed)
    await each([script.node("doomed"), script.node("spare")])
    await each(case.build(script) for case in cases)
    await script.controllers_caught_up()  # or a ReplicaSet may count a Pod that has ended, and delete another
    await each(case.adopt(script) for case in cases)
    await until(lambda: settled(script, cases, False))
    await each(
        script.add(PDB, case.name, f"budget-{index}", spec=spec)
        for case in cases
        for index, spec in enumerate(case.budgets)
    )
    await until(lambda: settled(script, cases, False))
    await each(case.label_budgets(script, True) for case in cases)
    frozen = path(PDB, next(case.name for case in cases if case.budgets), "budget-0", "status")
    await until(lambda: refuses(client.patch(frozen, {"status": {"expectedPods": 99}}, dryRun="All")))

    before = await read(client, "Pod")
    plan = await preview(client, "doomed", DrainOptions(force=True))
    assert await read(client, "Pod") == before
    assert len(plan.pods) == sum(node == "doomed" for case in cases for node, _ in case.pods)
    by_name = {case.name: case for case in cases}
    planned_pods = {
        name: [planned for planned in plan.pods if planned.pod.namespace == name] for name in by_name
    }

    def wrong(planned, answer):
        case = by_name[planned.pod.namespace]
        return f"{planned.pod.name}: {planned.verdict} ({reason_text(planned)}), got {answer}, in {case}"

    faults = [
        wrong(planned, "a dry-run refusal") for planned in plan.pods if "dry run" in reason_text(planned)
    ]
    await script.cordon("doomed")

    async def evict_now(name):
        for planned in planned_pods[name]:
            assert all(budget.name in reason_text(planned) for budget in planned.budgets)
            expected = 201 if planned.verdict == Verdict.EVICT else 500 if len(planned.budgets) > 1 else 429
            if (answer := await script.evict(planned.pod)) != expected:
                faults.append(wrong(planned, answer))

    await each(map(evict_now, planned_pods))
    assert faults == []

    await each(case.label_budgets(script, False) for case in cases)
    queues = [
        [planned for planned in some if planned.verdict == Verdict.WAIT] for some in planned_pods.values()
    ]
    while queues := [queue for queue in queues if queue]:
        await until(lambda: settled(script, cases, True))
        for planned in [queue.pop(0) for queue in queues]:
            if (answer := await script.evict(planned.pod)) != 201:
                faults.append(wrong(planned, answer))
    await until(lambda: settled(script, cases, True))
    blocked = [planned for planned in plan.pods if planned.verdict == Verdict.BLOCKED]
    faults += [
        wrong(planned, 201) for planned in blocked if await script.evict(planned.pod, dryRun="All") == 201
    ]
    assert faults == []

    fixable = {
        planned.pod.namespace: planned for planned in blocked if "kubectl" in fix_text(plan, planned)
    }.values()
    for planned in fixable:
        patch = json.loads(
            shlex.split(fix_text(plan, planned)[fix_text(plan, planned).index("kubectl") :])[-1]
        )
        await client.patch(path(PDB, planned.pod.namespace, planned.budgets[0].name), patch)
    await until(lambda: settled(script, cases, True))
    assert [
        wrong(f, fix_text(plan, f)) for f in fixable if await script.evict(f.pod, dryRun="All") != 201
    ] == []

    assert (
        min(
            Counter(planned.verdict for planned in plan.pods)[v]
            for v in (Verdict.EVICT, Verdict.WAIT, Verdict.BLOCKED)
        )
        >= 5
    )
    reasons = " ".join(reason_text(planned) for planned in plan.pods)
    drawn = (
        "overlap",
        "stale",
        "failed to sync",
        "AlwaysAllow",
        "met without it",
        "rounded up",
        "will replace",
    )
    assert [words for words in drawn if words not in reasons] == []


async def test_filters_agree_with_kubectl_and_admission_is_heard(lab, script):
    space, here = await script.namespace("filters"), pod_spec(nodeName="mixed")
    await script.forbid("keep", "", "pods/eviction", "CREATE", "request.name != 'guarded'")
    await script.node("mixed")
    scratch = {**here, "volumes": [{"name": "scratch", "emptyDir": {}}]}
    await script.pod(space, "bare", {}, here, "ready")
    await script.pod(space, "done", {}, scratch, "finished")
    await script.pod(space, "mirror", {}, here, annotations={"kubernetes.io/config.mirror": "x"})
    await script.apply(space, workload("ReplicaSet", "scratch", APP, scratch))
    agent = pod_spec(nodeSelector={HOSTNAME: "mixed"})
    await script.apply(space, workload("DaemonSet", "agent", {"app": "agent"}, agent))

    async def verdicts(**options):
        plan = await preview(script.client, "mixed", DrainOptions(**options))
        return {
            planned.pod.name.partition("-")[0]: (planned.verdict, fix_text(plan, planned))
            for planned in plan.pods
        }

    async def all_bound():
        return len(await verdicts()) == 5

    await until(all_bound)
    assert await verdicts() == {
        "agent": (Verdict.SKIP, ""),
        "mirror": (Verdict.SKIP, ""),
        "done": (Verdict.EVICT, ""),
        "bare": (Verdict.BLOCKED, "add --force"),
        "scratch": (Verdict.BLOCKED, "add --delete-emptydir-data"),
    }
    flags = ("--force", "--delete-emptydir-data", "--ignore-daemonsets", "--dry-run=server")
    theirs = re.findall(r"evicting pod filters/(\w+)", (await kubectl(lab, "drain", "mixed", *flags)).out)
    ours = await verdicts(force=True, delete_emptydir_data=True)
    assert {name for name, (verdict, _) in ours.items() if verdict == Verdict.EVICT} == set(theirs)

    await script.pod(space, "guarded", {}, here, "ready")

    async def heard():
        return (await verdicts(force=True))["guarded"][0] == Verdict.BLOCKED

    await until(heard)


@pytest.mark.parametrize(("policy", "fits"), [("Ignore", False), ("Honor", True)])
async def test_one_pod_on_each_of_three_nodes(script, policy, fits):
    space = await script.namespace(policy.lower())
    await each(script.node(f"{space}-{n}", {"pool": space}) for n in range(3))
    rule = spread_rule(APP, nodeTaintsPolicy=policy)
    spec = pod_spec(nodeSelector={"pool": space}, topologySpreadConstraints=[rule])
    await each(
        script.pod(space, f"x-{n}", APP, {**spec, "nodeName": f"{space}-{n}"}, "ready") for n in range(3)
    )
    await script.controllers_caught_up()
    await script.apply(space, workload("ReplicaSet", "x", APP, spec, 3))

    async def adopted():
        return all(pod.owner for pod in await read(script.client, "Pod", space))

    await until(adopted)
    plan = await preview(script.client, f"{space}-0", DrainOptions())
    (planned,) = plan.pods
    assert (planned.verdict, planned.fits) == (Verdict.EVICT, fits)
    assert (
        ("skew would be 2, over 1" in fit_text(planned))
        == ("1 replacement Pending" in " ".join(warning_texts(plan)))
        == (not fits)
    )
    await script.cordon(f"{space}-0")
    await script.evict(planned.pod)

    async def as_planned():
        new = [pod for pod in await read(script.client, "Pod", space) if not pod.adopted]
        return new and (new[0].node if fits else "topology spread" in new[0].message)

    await until(as_planned)
