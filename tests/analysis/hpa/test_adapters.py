"""What the cockpit costs a metrics adapter, against what the real HPA controller costs it."""

from collections import Counter

import pytest

from cockpit.engine.live import LiveEngine
from cockpit.engine.reader import Reader
from cockpit.lab.handle import start_lab
from cockpit.model.workload import Ref
from cockpit.present.documents import forecast_document, status_document
from cockpit.system.tasks import background
from tests.analysis.hpa.scripted_hpas import OPTIONS, Case, ScriptedHpas, plain_pod, stage_on
from tests.support import cockpit, connection_to, until

RECONCILES = 5


class CountingHpas(ScriptedHpas):
    def __init__(self, *given):
        super().__init__(*given)
        self.asked = Counter()  # by whether it was the controller, the case, and the API

    async def _metrics(self, request):
        by_controller = "controller" in request.headers.get("User-Agent", "")
        name = request.query.get("labelSelector", "").removeprefix("app=")
        self.asked[by_controller, name, request.match_info["group"].partition(".")[0]] += 1
        return await super()._metrics(request)


def queue_case(name, replicas=1, external=("4",), **more):
    pod, target = plain_pod("50m"), {"type": "AverageValue", "averageValue": "4"}
    pod.custom = "4"
    queue = {"name": "queue", "selector": {"matchLabels": {"app": name}}}
    metrics = [
        {"type": "External", "external": {"metric": queue, "target": target}},
        {"type": "Pods", "pods": {"metric": {"name": "hits"}, "target": target}},
    ]
    spec = {"maxReplicas": 6, "metrics": metrics}
    return Case(name, replicas, spec, [pod] * replicas, existing=replicas, external=external, **more)


@pytest.fixture(scope="module")
def lab():
    with start_lab(OPTIONS) as running:
        yield running


@pytest.fixture
async def hpas(lab, tmp_path):
    async with stage_on(lab, CountingHpas) as made:
        await made.serve(tmp_path)
        yield made


async def test_an_adapter_is_asked_no_more_often_than_the_controller_asks_it(hpas):
    cases = [queue_case("pane"), queue_case("watch"), queue_case("failing", external=None)]
    await hpas.add([*cases, queue_case("asleep", replicas=0)])
    await until(lambda: all(hpas.ticks[case.name] for case in cases))
    told = {}

    def tell(found):
        told.update({seen.inputs.autoscaler.name: seen for seen in found})

    async with (
        connection_to(hpas.lab, readonly=True) as connection,
        LiveEngine(connection) as engine,
        background() as tasks,
    ):
        await engine.follow(Ref("Deployment", hpas.space, "pane"))
        for name in ("watch", "failing", "asleep"):
            tasks.start(Reader(connection).forecasts(hpas.space, name).keep_up(tell))
        await until(lambda: len(told) == 3 and engine.snapshot.hpa.memory)
        hpas.asked.clear()
        await until(lambda: all(hpas.asked[True, case.name, "custom"] >= RECONCILES for case in cases))
        for name in ("pane", "watch", "failing"):
            for api in ("custom", "external"):
                # The count may begin just after one of the controller's requests, and end just before one.
                assert 0 < hpas.asked[False, name, api] <= hpas.asked[True, name, api] + 1, hpas.asked
        assert not [key for key in hpas.asked if key[1] == "asleep"]

        def forecasts():
            seen = told["watch"]
            in_pane = status_document(engine.snapshot, engine.now())["hpa"]
            return in_pane, forecast_document(seen.inputs, seen.memory, seen.at)

        for forecast in forecasts():
            assert forecast["notes"][-1].startswith("queue and hits were read ")
        cases[0].external = cases[1].external = ["12"]
        await until(lambda: all(forecast["recommendation"] == 3 for forecast in forecasts()))


async def test_check_looks_at_the_pods_of_a_kind_known_only_by_its_scale(hpas):
    down, blind = queue_case("down", kind="Herd"), queue_case("blind", kind="Herd", selects=False)
    down.pods[0].status["conditions"][0]["status"] = "False"
    await hpas.add([down, blind])

    async def rules(target):
        ran = await cockpit(
            "check", target, "-n", hpas.space, "--kubeconfig", hpas.lab.kubeconfig, "-o", "json"
        )
        assert (ran.code, ran.json["complete"]) == (1, False)
        return {item["rule"] for item in ran.json["items"] if item["severity"] != "info"}

    assert await rules("herd/down") >= {"no-ready-pod"}
    assert await rules("herd/blind") == {"hpa-inactive"}
