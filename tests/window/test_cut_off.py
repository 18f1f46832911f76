"""A window is cut off at each of its writes, and then resumed or aborted: nothing may be left changed."""

import os
from dataclasses import replace
from itertools import count, product

import pytest

from cockpit.actions.maintenance import ledger
from cockpit.actions.maintenance.identity import StateFolders
from cockpit.actions.maintenance.ledger import Ledger
from cockpit.actions.maintenance.store import WindowStore
from cockpit.engine import connection
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.model.errors import Refused
from cockpit.model.window import Ending, Expect, Phase, Work
from tests.analysis.scripted import pod_spec, start_scripted_lab
from tests.window.stage import options, stage_on, time_out_only_at
from tests.window.towns import apart, autoscaler, budget, deployment, settled

pytestmark = pytest.mark.cluster

# Each case cuts at its first write and at every so many after it. The long run's cases cover every write.
if os.environ.get("COCKPIT_LONG"):
    EVERY, FIRST_CUTS = 3, list(product(["resume", "abort"], range(3)))
else:
    EVERY, FIRST_CUTS = 17, [("resume", 0), ("abort", 5)]
CUTS_AT_THE_LEASE = bool(os.environ.get("COCKPIT_LONG"))  # Its updates are most of a window's writes.
SPACE = "cut"
LEASE = path("Lease", "kube-system", "cockpit-window")


class Killed(BaseException):
    """Nothing in the product catches it, so like `kill -9` it is followed by no write."""


@pytest.fixture(scope="module")
def scripted_lab():
    with start_scripted_lab() as lab:
        yield lab


@pytest.fixture
async def stage(scripted_lab):
    async with stage_on(scripted_lab) as stage:
        if not await stage.client.find(path("Namespace", None, SPACE)):
            await stage.script.namespace(SPACE)
        for name in "ab":
            await stage.script.node(name)
        pair = deployment("pair", 2, {"affinity": apart({"app": "pair"})})
        singles = [
            deployment("api", 1),
            deployment("pay", 1),
            budget("pay", minAvailable=1),
            autoscaler("pay", 1, 1),
        ]
        for manifest in (pair, *singles):
            await stage.script.apply(SPACE, manifest)
        await settled(stage, SPACE)
        yield stage
        async with stage.maintenance() as maintenance:
            if await maintenance.unfinished():
                await maintenance.abort()
        await stage.clear(SPACE)


class Knife:
    """Cuts just before or just after one write to the cluster, and so also between it and the file's."""

    def __init__(self, patch, spared):
        self.left, write = None, Client._write

        async def counted(client, method, url, body, media, params):
            if client is spared or params.get("dryRun") or url.endswith("reviews"):
                return await write(client, method, url, body, media, params)
            if method == "PATCH" and url == LEASE and not CUTS_AT_THE_LEASE:
                return await write(client, method, url, body, media, params)
            self._tick()
            answer = await write(client, method, url, body, media, params)
            self._tick()
            return answer

        patch.setattr(Client, "_write", counted)

    def _tick(self):
        if self.left is not None:
            self.left -= 1
            if self.left < 0:
                raise Killed


async def begin(stage, nodes="ab", chosen=None):
    async with stage.maintenance() as maintenance:
        proposal = await maintenance.propose(list(nodes), "", chosen or options(fix=True))
        await maintenance.require_startable(proposal)
        return await maintenance.start(proposal, stage)


async def resume(stage):
    async with stage.maintenance() as maintenance:
        return await maintenance.resume(stage)


async def take_up(stage, way, other_machine):
    if has_lease := await stage.client.find(LEASE):  # Before it is made, there is no window.
        await stage.client.patch(LEASE, {"spec": {"renewTime": None}})
    with pytest.MonkeyPatch.context() as patch:
        if other_machine:
            patch.setattr(connection, "StateFolders", lambda *_: StateFolders(other_machine, "lab"))
        async with stage.maintenance() as maintenance:
            if await maintenance.unfinished() or has_lease:
                window = await (maintenance.resume(stage) if way == "resume" else maintenance.abort())
                assert window.ending is (Ending.DONE if way == "resume" else Ending.ABORTED), window.problem
    async with stage.maintenance() as maintenance:
        if left := await maintenance.unfinished():
            assert other_machine and not left.window.unfinished  # It lacks only its report.
            await maintenance.abort()


@pytest.mark.parametrize(("way", "first"), FIRST_CUTS)
async def test_a_cut_at_any_write_leaves_nothing_changed(stage, monkeypatch, tmp_path, way, first):
    knife, before = Knife(monkeypatch, stage.client), await stage.specs()
    for cut in count(first, EVERY):
        stage.start_counting()
        knife.left = cut
        try:
            whole = await begin(stage)
        except Killed:
            whole, knife.left = None, None
            # Whoever aborts is a colleague, who has only what the cluster holds.
            await take_up(stage, way, tmp_path / "colleague" if way == "abort" else None)
        knife.left = None
        await settled(stage, SPACE)
        assert await stage.specs() == before, f"cut {cut}"
        assert (min(stage.fewest.values()), stage.on_nodes_at_work) == (1, []), f"cut {cut}"
        if whole:
            break
    print(f"\n{way}: a whole window makes under {cut} cuts")
    assert whole.ending is Ending.DONE and cut > 30


@pytest.mark.parametrize("way", ["abort", "resume"])
async def test_a_colleague_clears_a_replicaset_whose_deployment_was_put_back(
    stage, monkeypatch, tmp_path, way
):
    async def cut(*_):
        raise Killed

    before = await stage.specs()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(ledger, "clear_revisions", cut)
        await begin(stage)
    await take_up(stage, way, tmp_path / "colleague")
    await settled(stage, SPACE)
    assert await stage.specs() == before


def with_command(command, folder):
    return replace(
        options(fix=True), work=Work.COMMAND, command=command, folder=str(folder), expect=Expect.NOTHING
    )


async def test_a_failed_command_stops_the_window_and_only_unfinished_work_is_repeated(stage, tmp_path):
    command = 'echo "$COCKPIT_NODE" | tee -a done; [ "$COCKPIT_NODE" = a ] || [ -e mended ]'
    window = await begin(stage, chosen=with_command(command, tmp_path))
    assert window.ending is Ending.STOPPED and "the command for b failed with exit code 1" in window.problem
    assert [(step.phase, step.failed) for step in window.steps] == [
        (Phase.DONE, False),
        (Phase.WORKING, True),
    ]
    assert (await stage.specs())["Node", "b"] == ({"unschedulable": True}, ["cockpit.kube/window"])
    with pytest.raises(Refused, match="two cannot run at once"):
        await begin(stage, "a")
    (tmp_path / "mended").touch()
    assert (await resume(stage)).ending is Ending.DONE
    assert (tmp_path / "done").read_text().split() == [line for _, line in stage.printed] == ["a", "b", "b"]


async def test_a_window_on_another_machine_keeps_this_one_out(stage):
    lease = {"metadata": {"name": "cockpit-window", "annotations": {"cockpit.kube/window": "begun by kim"}}}
    async with stage.maintenance() as maintenance:
        proposal = await maintenance.propose(["a"], "", options(fix=True))
        await stage.client.create(path("Lease", "kube-system"), lease)
        before = await stage.specs()
        with pytest.raises(Refused, match="begun by kim"):
            await maintenance.start(proposal, stage)
        assert await maintenance.unfinished() is None and await stage.specs() == before
    await stage.client.delete(LEASE)


async def test_a_change_for_the_worse_stops_it_before_the_next_node(stage, monkeypatch):
    async def tighten(_):
        await stage.script.apply(SPACE, budget("pair", maxUnavailable=0))
        await settled(stage, SPACE)

    time_out_only_at(monkeypatch, "cannot leave")
    stage.work_is_done = tighten
    window = await begin(stage, chosen=options(3, fix=True))
    assert window.ending is Ending.STOPPED and "changed for the worse" in window.problem
    assert "cut/pair has 1 Pod that cannot leave" in window.problem
    assert [step.phase for step in window.steps] == [Phase.DONE, Phase.NOT_STARTED] and not window.altered


async def test_the_last_ready_pod_stays_when_its_replacement_never_gets_ready(stage, monkeypatch):
    (host,) = {pod.node for pod in stage.pods.values() if pod.labels["app"] == "api"}
    stage.never_ready.add("api")
    stage.start_counting()
    time_out_only_at(monkeypatch, "has 1 of 2")
    window = await begin(stage, host, options(4, fix=True))
    assert "waited 4 s for the extra replicas" in window.problem and "cut/api has 1 of 2" in window.problem
    assert stage.fewest == {"api": 1, "pay": 1, "pair": 2}


async def test_a_value_that_someone_else_has_changed_is_not_put_back(stage):
    (host,) = {pod.node for pod in stage.pods.values() if pod.labels["app"] == "api"}
    stage.never_ready.add("api")
    await begin(stage, host, options(2, fix=True))
    await stage.client.patch(path("Deployment", SPACE, "api"), {"spec": {"replicas": 5}})
    async with stage.maintenance() as maintenance:
        window = await maintenance.abort()
    spec, notes = (await stage.specs())["Deployment", "api"]
    assert (spec["replicas"], notes, [ref.name for ref in window.overtaken]) == (5, [], ["api"])


async def test_a_node_that_is_deleted_and_replaced_counts_as_done(stage):
    async def swap(nodes):
        await stage.client.delete(path("Node", None, nodes[0]))
        await stage.script.node("a" if "a" in nodes else "new")

    stage.work_is_done = swap
    stage.start_counting()
    window = await begin(stage)
    assert window.ending is Ending.DONE, window.problem
    assert [step.deleted for step in window.steps] == [True, True] and min(stage.fewest.values()) == 1
    assert {pod.node for pod in stage.pods.values() if pod.healthy} == {"a", "new"}


async def test_a_namespace_that_is_being_deleted_is_waited_for_and_is_no_outage(stage):
    await stage.script.apply(await stage.script.namespace("doomed"), deployment("old", 1))
    await settled(stage, "doomed")
    await stage.client.delete(path("Namespace", None, "doomed"))
    assert (await begin(stage)).ending is Ending.DONE
    assert stage.on_nodes_at_work == []


async def test_a_node_that_was_cordoned_before_stays_so(stage):
    await stage.script.node("c")
    await stage.script.cordon("a")
    before = await stage.specs()
    window = await begin(stage, "a")
    await settled(stage, SPACE)
    assert window.ending is Ending.DONE and await stage.specs() == before
    assert before["Node", "a"] == ({"unschedulable": True}, [])


async def test_nothing_is_changed_that_could_not_be_stored_first(stage, monkeypatch):
    before, save = await stage.specs(), WindowStore.save

    def full_disk(store, stored):
        if stored.window.altered:
            with store._writing():
                raise OSError(28, "No space left on device")
        save(store, stored)

    with monkeypatch.context() as patch:
        patch.setattr(WindowStore, "save", full_disk)
        assert "No space left" in (await begin(stage)).problem
    assert await stage.specs() | {"lock": None} == before


async def test_a_group_that_is_split_at_run_time_stays_split_when_it_is_resumed(stage, tmp_path):
    for name in "cd":
        await stage.script.node(name, {"far": "yes"})
    chosen = with_command("[ -e mended ]", tmp_path)
    async with stage.maintenance() as maintenance:
        proposal = await maintenance.propose(
            "cd", "", replace(chosen, rules=replace(chosen.rules, parallel=2))
        )
        assert [step.nodes for step in proposal.plan.steps] == [("c", "d")]
        spec = {"affinity": apart({"app": "far"}), "nodeSelector": {"far": "yes"}}
        await stage.script.apply(SPACE, deployment("far", 2, spec))
        await settled(stage, SPACE)
        stage.start_counting()
        window = await maintenance.start(proposal, stage)
    assert [(step.group, step.failed) for step in window.steps] == [(0, True), (1, False)]
    (tmp_path / "mended").touch()
    assert (await resume(stage)).ending is Ending.DONE and stage.fewest["far"] == 1


async def test_what_comes_between_the_check_and_the_cordon_is_not_harmed(stage, monkeypatch):
    """A scale by hand must not be overwritten, nor a new Job evicted."""
    (host,) = {pod.node for pod in stage.pods.values() if pod.labels["app"] == "api"}
    pod = {"metadata": {"labels": {"app": "job"}}, "spec": pod_spec(nodeName=host, restartPolicy="Never")}
    job = {"kind": "Job", "metadata": {"name": "job"}, "spec": {"template": pod, "backoffLimit": 0}}
    cordon, surprises = (
        Ledger.cordon,
        [
            lambda: stage.client.patch(path("Deployment", SPACE, "api"), {"spec": {"replicas": 5}}),
            lambda: stage.script.apply(SPACE, job),
        ],
    )

    async def late(ledger, node, marks):
        await surprises.pop(0)()
        await settled(stage, SPACE)
        await cordon(ledger, node, marks)

    monkeypatch.setattr(Ledger, "cordon", late)
    time_out_only_at(monkeypatch, "stays until it has finished")
    assert (
        "someone has just changed Deployment cut/api"
        in (await begin(stage, host, options(8, fix=True))).problem
    )
    assert (await stage.specs())["Deployment", "api"][0]["replicas"] == 5
    assert "stays until it has finished" in (await resume(stage)).problem
    assert stage.ready()["job"] == 1
