"""The experiments whose figures are in docs/figures.md."""

import json

from cockpit.actions.plan import Plan
from cockpit.engine.connection import Connection
from cockpit.engine.live import LiveEngine
from cockpit.kube.client import Client
from cockpit.model.action import Action, Verb
from cockpit.model.options import ClusterOptions
from cockpit.model.workload import Ref
from cockpit.present.words.loss import burst_text, failures_text, loss_text
from cockpit.probe.settings import ProbeSettings
from tests.e2e.conftest import IMAGES, PROBE_IMAGE

ROLLOUTS = 2


async def roll(cluster, name, pre_stop):
    """Alternates the image while probing through the Service, and through the API server beside it."""
    await cluster.deploy(name, pre_stop)
    client = Client.connect(ClusterOptions(namespace=cluster.namespace))
    connection, target = Connection.over(client, cluster.lab), Ref("Deployment", cluster.namespace, name)
    async with LiveEngine(connection) as engine, LiveEngine(connection) as blind:
        await engine.follow(target)
        await engine.complete()
        for probing, via_proxy in ((engine, False), (blind, True)):
            settings = ProbeSettings(image=PROBE_IMAGE, via_proxy=via_proxy)
            await probing.perform(
                await probing.plan(Verb.PROBE, target, namespace=target.namespace, settings=settings)
            )
        assert await engine.until(lambda s: s.traffic.tally.plain.requests >= 20, 30)
        for number in range(1, ROLLOUTS + 1):

            async def set_image(_, image=IMAGES[number % 2]):
                return (await cluster.kubectl("set", "image", f"deploy/{name}", f"web={image}")).out

            await engine.perform(Plan(f"rollout {number}", name, action=Action(), run=set_image))
            assert await engine.until(lambda s: s.traffic.tally.rounds[-1].end, 90)
        await engine.prober.stop()
        await blind.prober.stop()
    await client.aclose()
    tally = engine.snapshot.traffic.tally
    print(f"\npreStop {pre_stop} s")
    for counted in (tally, blind.snapshot.traffic.tally):
        print(f"  {counted.vantage.name}: {loss_text(counted.plain)} {failures_text(counted.plain)}")
    print(*(f"    {item.label}: {loss_text(item.plain)}" for item in tally.rounds), sep="\n")
    print(
        *(f"    {burst_text(burst)}" for burst in tally.bursts),
        f"    not counted: {tally.faults}",
        sep="\n",
    )
    assert len(tally.plain.versions) == 2
    return tally


async def test_a_rollout_loses_requests_without_pre_stop_and_next_to_none_with_it(cluster):
    abrupt, gentle = await roll(cluster, "abrupt", 0), await roll(cluster, "gentle", 5)
    assert abrupt.plain.lost > 0
    assert any("began terminating (no preStop)" in burst_text(burst) for burst in abrupt.bursts)
    assert gentle.plain.lost <= min(abrupt.plain.lost / 3, gentle.plain.requests / 100)


async def test_a_stopped_node_loses_its_share_until_it_is_noticed(cluster):
    toleration = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
    await cluster.deploy("victim", tolerations=[{**toleration, "tolerationSeconds": 10}])
    node = (await cluster.items("pods", "app=victim"))[0]["spec"]["nodeName"]
    words = ["stop-node", node, "--yes", "--probe", "svc/victim", "--retries", "2", "-o", "json"]
    try:
        test = (await cluster.cockpit(*words, timeout=150)).json
    finally:
        back = await cluster.cockpit("start-node", node, "--yes", "--follow", "-o", "json")
    phases, measured = test["phases"], test["measured"]
    print("", test["outcome"], json.dumps(phases), measured["outcomes"], back.json["outcome"], sep="\n")
    assert phases["last lease renewal"] < phases["NotReady"] < phases["replacement Ready"]
    assert phases["replacement Ready"] - phases["tainted NoExecute"] > 9
    assert test["failure_window"] == phases["endpoints not ready"] < test["capacity_window"]
    assert test["expected_loss"] == 0.5
    assert 0.3 < measured["lost"] / measured["requests"] < 0.7
    assert measured["retrying"]["lost"] < measured["lost"] / 2
    assert "Ready after" in back.json["outcome"]
