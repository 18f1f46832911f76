"""What a scale of several workloads says when its writes stop half way, and what it refuses to begin."""

import asyncio

import pytest

from cockpit.actions.plan import Plan
from cockpit.actions.scale_several import JointScale
from cockpit.cli.main import execute
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from cockpit.model.action import Action, Verb
from cockpit.model.errors import Outdated, Unreachable
from cockpit.model.several import ChosenWorkloads
from cockpit.model.workload import Ref


@pytest.mark.parametrize(
    ("failure", "write", "words", "restored"),
    [
        (Outdated("it is gone"), "failed", "deploy/b failed: it is gone", "deploy/a -n"),
        (Unreachable("no reply"), "unknown", "deploy/b got no clear answer", "deploy/a deploy/b -n"),
        (asyncio.CancelledError(), "unknown", "deploy/b got no clear answer", "deploy/a deploy/b -n"),
    ],
)
async def test_the_writes_stop_at_a_failure_and_each_workload_is_accounted_for(
    failure, write, words, restored
):
    written = []

    def plan(name):
        async def run(_):
            if name == "b":
                raise failure
            written.append(name)

        return Plan("scale", name, action=Action(Verb.SCALE, 3), run=run)

    plans = {Ref("Deployment", "shop", name): plan(name) for name in "abc"}
    client = Client(Context("c", "shop", {"server": "http://127.0.0.1:1"}, {}))  # It is never asked.
    joint = JointScale(client, ChosenWorkloads(tuple(plans)), plans, has_deadline=True)
    with pytest.raises(type(failure)):
        await joint.plan.run(lambda _: None)
    await client.aclose()
    assert (written, [part.write for part in joint.parts.values()]) == (["a"], ["made", write, "not-tried"])
    text = str(failure) or joint.written_text()
    for expected in ("Changed deploy/a.", words, "did not change deploy/c", f"cockpit restore {restored}"):
        assert expected in text


@pytest.mark.parametrize("words", ["", "web -l tier=front"])
def test_it_takes_targets_or_a_selector(words, capsys):
    assert execute(["scale", *words.split(), "--replicas", "2"]) == 2
    assert "either one TARGET or more, or -l SELECTOR" in capsys.readouterr().err
