"""The experiments whose figures are in docs/probing.md."""

import json
import time

from cockpit.actions.plan import Plan
from cockpit.analysis.loss import burst_entry, failures_text, loss_text
from cockpit.cli.connect import site_on
from cockpit.engine.live import LiveEngine
from cockpit.engine.streams import Prober
from cockpit.engine.traffic import probe_source
from cockpit.journal.fold import Fold
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import ClusterOptions
from cockpit.model.workload import Ref
from cockpit.probe.settings import ProbeSettings
from tests.e2e.conftest import IMAGES, PROBE_IMAGE

ROLLOUTS = 2


async def roll(cluster, name, pre_stop):
    """Alternates the image while probing through the Service, and through the API server beside it."""
    await cluster.deploy(name, pre_stop)
    client = Client.connect(ClusterOptions(namespace=cluster.namespace))
    site, target, blind = site_on(client, cluster.lab), Ref("Deployment", cluster.namespace, name), Fold()
    beside = Prober(lambda event: blind.apply(time.time(), event))
    async with LiveEngine(site) as engine:
        await engine.follow(target)
        await engine.complete()
        for prober, via_proxy in ((engine.prober, False), (beside, True)):
            settings = ProbeSettings(image=PROBE_IMAGE, via_proxy=via_proxy)
            await prober.start(await probe_source(site, target, cluster.namespace, settings))
        assert await engine.until(lambda s: s.tally.plain.requests >= 20, 30)
        for number in range(1, ROLLOUTS + 1):

            async def set_image(_, image=IMAGES[number % 2]):
                return (await cluster.kubectl("set", "image", f"deploy/{name}", f"web={image}")).out

            await engine.perform(Plan(f"rollout {number}", name, (), "", set_image))
            assert await engine.until(lambda s: s.tally.rounds[-1].end, 90)
        await engine.prober.stop()
        await beside.stop()
    await client.aclose()
    tally = engine.snapshot.tally
    print(f"\npreStop {pre_stop} s")
    for counted in (tally, blind.snapshot().tally):
        print(f"  {counted.vantage.name}: {loss_text(counted.plain)} {failures_text(counted.plain)}")
    print(*(f"    {item.label}: {loss_text(item.plain)}" for item in tally.rounds), sep="\n")
    print(
        *(f"    {burst_entry(burst).text}" for burst in tally.bursts),
        f"    not counted: {tally.faults}",
        sep="\n",
    )
    assert len(tally.plain.versions) == 2
    return tally


async def test_a_rollout_loses_requests_without_pre_stop_and_next_to_none_with_it(cluster):
    abrupt, gentle = await roll(cluster, "abrupt", 0), await roll(cluster, "gentle", 5)
    assert abrupt.plain.lost > 0
    assert any("began terminating (no preStop)" in burst.cause for burst in abrupt.bursts)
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
