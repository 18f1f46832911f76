"""A window and a CronJob with `backoffLimit: 0`, whose Pod may appear at any moment."""

import pytest

from cockpit.kube.paths import path
from cockpit.model.errors import BadInput
from cockpit.model.window import Ending
from cockpit.system.tasks import background
from tests.analysis.scripted import pod_spec, start_scripted_lab
from tests.support import until
from tests.window.stage import options, stage_on
from tests.window.towns import deployment, settled

pytestmark = pytest.mark.cluster

SPACE = "clock"
TEMPLATE = {"metadata": {"labels": {"app": "tick"}}, "spec": pod_spec(restartPolicy="Never", nodeName="a")}
JOB = {"backoffLimit": 0, "template": TEMPLATE}


@pytest.fixture(scope="module")
def scripted_lab():
    with start_scripted_lab() as lab:
        yield lab


@pytest.fixture
async def stage(scripted_lab):
    """The CronJob is suspended, so that the test decides when it runs."""
    async with stage_on(scripted_lab) as stage:
        if not await stage.client.find(path("Namespace", None, SPACE)):
            await stage.script.namespace(SPACE)
            spec = {"schedule": "* * * * *", "suspend": True, "jobTemplate": {"spec": JOB}}
            await stage.script.add("CronJob", SPACE, "tick", spec=spec)
        for name in "ab":
            await stage.script.node(name)
        yield stage
        await stage.clear(SPACE)


async def run_starts(stage, name):
    uid = (await stage.client.get(path("CronJob", SPACE, "tick")))["metadata"]["uid"]
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "tick", "uid": uid, "controller": True}
    await stage.script.add("Job", SPACE, name, metadata={"ownerReferences": [owner]}, spec=JOB)
    return await until(
        lambda: next((p for p in stage.pods.values() if p.owner.name == name and p.ready), None)
    )


async def is_awaited(maintenance, pod):
    def says_so():
        window = maintenance.left_unfinished() if maintenance.checks else None
        reasons = window.window.wait.reasons if window and window.window.wait else ()
        return any(pod.name in reason and "until it has finished" in reason for reason in reasons)

    await until(says_so)


async def test_runs_that_begin_after_the_plan_and_after_the_cordon_are_waited_for(stage):
    async with stage.maintenance() as maintenance, background() as tasks:
        proposal = await maintenance.propose(["a"], "", options())
        assert proposal.plan.ok
        first = await run_starts(stage, "tick-1")
        running = tasks.start(maintenance.start(proposal, stage))
        await is_awaited(maintenance, first)
        second = await run_starts(stage, "tick-2")
        for pod in (first, second):
            await is_awaited(maintenance, pod)
            await stage.script.report(SPACE, pod.name, "finished")
        assert (await running).ending is Ending.DONE
    assert stage.on_nodes_at_work == []
    assert [stage.pods[pod.uid].phase for pod in (first, second)] == ["Succeeded"] * 2


async def test_a_run_that_outlasts_the_timeout_is_evicted_only_if_its_cron_job_is_named(stage):
    pod = await run_starts(stage, "tick-3")
    async with stage.maintenance() as maintenance:
        window = await maintenance.start(await maintenance.propose(["a"], "", options(timeout=1)), stage)
        assert window.ending is Ending.STOPPED and pod.name in window.problem and stage.pods[pod.uid].healthy
        await maintenance.abort()
        allowed = await maintenance.propose(["a"], "", options(allowed_outages=(f"{SPACE}/tick",)))
        assert (await maintenance.start(allowed, stage)).ending is Ending.DONE
    await until(lambda: pod.uid not in stage.pods)


async def test_a_name_for_allow_outage_must_match_something_even_if_that_has_no_pod(stage):
    await stage.script.apply(SPACE, deployment("idle", 0))
    await settled(stage, SPACE)
    async with stage.maintenance() as maintenance:
        known = (f"{SPACE}/tick", f"{SPACE}/idle", f"{SPACE}/*", "default/*")
        assert (await maintenance.propose(["a"], "", options(allowed_outages=known))).plan.ok
        for slip in (f"{SPACE}/tock", "default/tick", "clocks/*"):
            with pytest.raises(BadInput, match="--allow-outage"):
                await maintenance.propose(["a"], "", options(allowed_outages=(slip,)))
