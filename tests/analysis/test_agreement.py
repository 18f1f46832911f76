"""A drain, a window, the overview and an outage agree, except where their policies differ on purpose."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from cockpit.analysis.disruption import sampling
from cockpit.analysis.disruption.drain import plan_drain
from cockpit.analysis.disruption.harm import FALLS_BY_EVICTION, Answer, Fall
from cockpit.analysis.disruption.node_loss import node_loss
from cockpit.analysis.disruption.outage import Outages
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.analysis.disruption.serving import is_serving, members
from cockpit.analysis.window import plan as window_plan
from cockpit.analysis.window.step import Setting
from cockpit.model.makers import JobRules
from cockpit.model.objects import HOSTNAME, UNREACHABLE
from cockpit.model.pod import HostPort, Owner, PodTerm, SpreadRule
from cockpit.model.selector import Selector
from cockpit.model.window import WindowRules
from tests.analysis.build import budget, cluster, maker, node, owner, pod, spec

NOW, ZONE = 1000, "zone"
DEAD = {"readiness": "Unknown", "taints": (replace(UNREACHABLE, effect="NoSchedule"),)}
JOB = Owner("Job", "job", "job", "batch/v1")


def drawn(seed, sizes):
    """The node to empty is a. A Pod on the dead node still reads Ready, and its budget counts it."""
    pick = random.Random(seed).choice
    names = "abcdef"[: pick([3, 4, 6])]
    nodes = [node(name, pick(sizes), {ZONE: "xy"[n % 2]}) for n, name in enumerate(names)]
    records = [*nodes, node("dead", **DEAD)]
    for number in range(pick([2, 3, 4])):
        labels = {"app": f"w{number}"}
        own = Selector.of(labels)
        rules = [
            {"anti_affinity": (PodTerm(pick([HOSTNAME, HOSTNAME, ZONE]), own),)},
            {"spread": (SpreadRule(pick([HOSTNAME, ZONE]), 1, True, own, honor_taints=pick([True, False])),)},
            {"node_selector": {ZONE: "x"}},
            {"host_ports": (HostPort(80),)},
            {"priority": 100},
        ]
        needs = spec(pick([100, 400, 900]), **pick(rules + [{}] * 4))
        hosts = [pick(["a", "a", *names, *names, "dead"]) for _ in range(pick([1, 2, 2, 3, 3]))]
        of = owner(pick(["ReplicaSet", "ReplicaSet", "StatefulSet"]), f"w{number}")
        records += [
            pod(f"w{number}-{n}", on, labels=labels, owner=of, spec=needs) for n, on in enumerate(hosts)
        ]
        if pick([True, False]):
            records.append(
                replace(budget(len(hosts), len(hosts) - pick([0, 1, 1, 1, 1]), of.name), selector=own)
            )
    if not pick(range(4)):
        job = pod("job-0", pick(names), labels={}, owner=JOB, spec=spec(900, priority=-1))
        records += [job, maker(job, job=JobRules(backoff_limit=pick([0, 6])))]
    return cluster(*records)


def window_of(seen, nodes="a"):
    return window_plan.plan_window(seen, list(nodes), Setting(WindowRules(), NOW))


def down(plan):
    return {each.workload: each.fall for each in plan.down}


def test_the_four_answers_agree_about_a_node():
    met = Counter()
    for seed in range(70):
        seen = drawn(seed, [1000, 2000, 4000])
        drain = plain = plan_drain(seen, "a", DrainOptions(), NOW)
        if plain.order_on_offer:  # With no order to follow, an ordered drain makes the very same runs.
            drain = plan_drain(seen, "a", DrainOptions(ordered=True), NOW)
        window = window_of(seen)
        (step,) = window.steps
        lost = {each.workload: each.fall for each in Outages(seen, NOW).of(["a"]).down}
        # The overview is a plain drain.
        assert plan_drain(seen, "a", DrainOptions(), NOW, one_of=len(seen.nodes)).answer is plain.answer, seed
        # Whatever the careful policy takes down, so does the plain one.
        assert down(step).keys() <= down(plain).keys(), seed
        # A Pod that cannot leave holds up both policies, unless that hangs on the scheduler's choices.
        if not any(planned.is_contested for planned in plain.pods):
            assert plain.blocked == bool(step.blocked), seed
        # Only a window waits for replacements, so only it minds one that never starts, or a preemption.
        if drain.answer is Answer.OK and drain.fits and not step.risky_preemption:
            assert window.ok, seed
        # Only a window spares a workload that has all its Pods on the node, by moving them in turns.
        for workload in down(drain).keys() - down(step).keys() if window.ok else ():
            assert (
                sum(p.node == "a" for p in members(seen, workload)) > 1
                or down(drain)[workload] is Fall.PREEMPTED
            ), seed
        # No budget and no care helps in an outage.
        for workload, fall in down(plain).items():
            elsewhere = any(p.node != "a" and is_serving(seen, p) for p in members(seen, workload))
            assert fall is not Fall.LAST_READY_POD or elsewhere or workload in lost, seed
        at_once = {each.workload for each in node_loss(seen, "a").workloads if each.goes_down}
        assert at_once == {ref for ref, fall in lost.items() if fall in FALLS_BY_EVICTION}, seed
        met[plain.answer, window.answer] += 1
    assert min(met[answer, answer] for answer in (Answer.OK, Answer.OUTAGE, Answer.BLOCKED)) >= 5
    assert met[Answer.OUTAGE, Answer.OK] >= 1


def test_where_room_is_proved_ample_many_runs_give_the_same_answer(monkeypatch):
    def answers(seen, nodes):
        drain, window = plan_drain(seen, "a", DrainOptions(), NOW), window_of(seen, nodes)
        return (
            (drain.answer, drain.fits, drain.warnings),
            (window.answer, any(s.may_wait for s in window.steps)),
            window.runs,
        )

    def is_proved(seen, nodes):
        """Where there is no proof, a few runs show that as well as many."""
        with monkeypatch.context() as patch:
            patch.setattr(sampling, "_MOST_RUNS", sampling.FEWEST_RUNS)
            return window_of(seen, nodes).runs == 1

    proved = Counter()
    for seed in range(40):
        seen = drawn(seed, [2000, 4000, 8000])
        nodes = "a" if seed % 2 else "abc"
        if is_proved(seen, nodes):
            drain, window, runs = answers(seen, nodes)
            assert runs == 1, seed
            with monkeypatch.context() as patch:
                for module in (sampling, window_plan):
                    patch.setattr(module, "has_ample_room", lambda *_, **__: False)
                assert answers(seen, nodes)[:2] == (drain, window), seed
            proved[nodes] += 1
    assert min(proved["a"], proved["abc"]) >= 3


@pytest.mark.parametrize("budgets", [[], [budget(2, 1)]])
def test_a_sibling_that_reads_ready_on_a_dead_node_serves_nobody(budgets):
    seen = cluster(
        node("a"), node("b"), node("dead", **DEAD), pod("web-0", "a"), pod("web-1", "dead"), *budgets
    )
    assert plan_drain(seen, "a", DrainOptions(), NOW).answer is window_of(seen).answer is Answer.OUTAGE


def test_a_replacement_that_preempts_a_job_is_an_outage_everywhere():
    job = pod("job-0", "b", labels={}, owner=JOB, spec=spec(priority=-1))
    web = [pod(f"web-{n}", on, spec=spec(priority=100)) for n, on in enumerate("ac")]
    seen = cluster(*(node(name, 100) for name in "abc"), *web, job, maker(job, job=JobRules(backoff_limit=0)))
    answers = (
        plan_drain(seen, "a", DrainOptions(), NOW),
        window_of(seen).steps[0],
        Outages(seen, NOW).of(["a"]),
    )
    assert [list(down(answer).values()) for answer in answers] == [[Fall.JOB_MAY_FAIL]] * 3


@pytest.mark.parametrize(("needed", "answer"), [(2, Answer.OUTAGE), (3, Answer.OK)])
def test_a_budget_that_two_workloads_share_keeps_one_up_only_if_the_other_cannot_meet_it(needed, answer):
    pods = [pod(f"{name}-{n}", "a", owner=owner(name=name)) for name in ("api", "web") for n in range(2)]
    seen = cluster(node("a"), node("b"), *pods, budget(4, needed))
    assert plan_drain(seen, "a", DrainOptions(), NOW).answer is answer
    assert window_of(seen).ok
