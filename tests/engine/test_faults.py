"""Faults between a live engine and a real API server. `pytest -s` prints how long each took to show and mend.

Most of a case is waiting, so they all run at once, each with its own namespace and proxy.
"""

import asyncio
import json
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from email.utils import formatdate
from functools import partial

import pytest
from aiohttp import web

from cockpit.actions import scale, template
from cockpit.engine.connection import Connection
from cockpit.engine.live import LiveEngine
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from cockpit.kube.paths import path
from cockpit.model.errors import CockpitError
from cockpit.model.workload import Ref
from cockpit.present.panes.bars import header_line
from tests.kube.proxies import Gateway, reset
from tests.support import LONGEST_WAIT, connection_to, until

EXPIRED = {"kind": "Status", "code": 410, "reason": "Expired", "message": "too old resource version"}
BUDGETS = "poddisruptionbudgets"


@dataclass
class Scene:
    lab: object
    admin: Client
    gateway: Gateway
    engine: LiveEngine
    ref: Ref

    async def sees(self, condition):
        assert await self.engine.until(condition, LONGEST_WAIT), self.engine.snapshot.sources.problems
        return time.monotonic()

    async def create_workload(self, app="web"):
        pod = {"metadata": {"labels": {"app": app}}, "spec": {"containers": [{"name": "web", "image": "a"}]}}
        spec = {"replicas": 0, "selector": {"matchLabels": {"app": app}}, "template": pod}
        body = {"metadata": {"name": "web"}, "spec": spec}
        return await self.admin.create(path("Deployment", self.ref.namespace), body)

    async def create_budget(self, name):
        body = {"metadata": {"name": name}, "spec": {"selector": {"matchLabels": {"app": "web"}}}}
        await self.admin.create(path("PodDisruptionBudget", self.ref.namespace), body)

    async def change_unseen(self):
        await self.admin.delete(path("PodDisruptionBudget", self.ref.namespace, "ghost"))
        await self.create_budget("newcomer")

    async def caught_up(self):
        return await self.sees(
            lambda s: not s.sources.problems and [b.name for b in s.objects.budgets] == ["newcomer"]
        )

    async def end_watches(self, line, only=""):
        """Writes a line into each open watch, and passes nothing on after it."""
        for response, url in list(self.gateway.watches.items()):
            if only in url:
                self.gateway.watches.pop(response, None)
                with suppress(ConnectionError):
                    await response.write(line + b"\n")

    def patches(self):
        return sum(method == "PATCH" for method, _ in self.gateway.requests)

    async def at_rest(self):
        """The controller has made its last write, so no patch of a case can meet one."""
        status = (await self.admin.get(path("Deployment", self.ref.namespace, "web")))["status"]
        return "NewReplicaSetAvailable" in [condition["reason"] for condition in status.get("conditions", [])]

    async def generation(self):
        return (await self.admin.get(path("Deployment", self.ref.namespace, "web")))["metadata"]["generation"]


def is_fresh(snapshot):
    return snapshot.sources.stale_since is None


@asynccontextmanager
async def scene_of(lab, name, direct=False):
    async with (
        connection_to(lab) as own,
        Gateway(own.client.context.server, own.client.credentials.tls) as gateway,
    ):
        client = Client(own.client.context if direct else Context("lab", name, {"server": gateway.url}, {}))
        async with LiveEngine(Connection.over(client, lab)) as engine:
            scene = Scene(lab, own.client, gateway, engine, Ref("Deployment", name, "web"))
            await scene.admin.create(path("Namespace"), {"metadata": {"name": name}})
            await scene.create_workload()
            await scene.create_budget("ghost")
            await until(scene.at_rest)
            await engine.follow(scene.ref)
            await engine.complete()
            await scene.sees(lambda s: is_fresh(s) and [b.name for b in s.objects.budgets] == ["ghost"])
            await until(lambda: direct or any(BUDGETS in url for url in gateway.watches.values()))
            yield scene
        await client.aclose()


async def outage(begin, scene):
    """Stale shows, a write waits, and afterwards the truth is back and the write is made once."""
    engine, gateway = scene.engine, scene.gateway
    plan = await template.restart(engine._client, scene.ref)
    began, end = time.monotonic(), await begin(scene)
    shown = await scene.sees(lambda s: s.sources.stale_since)
    assert " stale " in header_line(engine.snapshot, engine.now(), 80).plain
    await scene.sees(lambda s: "budgets" in s.sources.problems)
    write = asyncio.create_task(engine.perform(plan))
    await scene.change_unseen()
    assert not write.done()
    assert (engine.snapshot.history.writes, [b.name for b in engine.snapshot.objects.budgets]) == (
        (),
        ["ghost"],
    )
    gateway.rule, returned = gateway.forward, time.monotonic()
    if end:
        await end()
    mended = await scene.caught_up()
    assert (await write, scene.patches(), await scene.generation()) == ("restarted", 1, 2)
    return f"stale after {shown - began:.1f} s, fresh {mended - returned:.1f} s after the server's return"


async def refused(scene):
    scene.gateway.refuse()
    return scene.gateway.listen


async def resets(scene):
    async def rule(request):
        reset(request.transport)
        return web.Response()

    scene.gateway.rule = rule
    scene.gateway.cut()


async def silent(scene):
    async def rule(_):
        await asyncio.Future()

    scene.gateway.rule = rule
    scene.gateway.dead.update(scene.gateway.transports())


async def short_silence(scene):
    """The link is back at once, but no connection that was open will ever speak again."""
    began = time.monotonic()
    scene.gateway.dead.update(scene.gateway.transports())
    await scene.change_unseen()
    shown = await scene.sees(lambda s: s.sources.stale_since)
    snapshot = scene.engine.snapshot
    assert "budgets" in snapshot.sources.problems, "one silent watch must bring the others down with it"
    assert snapshot.sources.stale_since < snapshot.at - 3, "the age must count the silence"
    mended = await scene.caught_up()
    return f"stale after {shown - began:.1f} s, fresh after {mended - began:.1f} s"


async def one_silent_watch(scene):
    began = time.monotonic()
    scene.gateway.dead.update(link for url, link in scene.gateway.carriers.items() if BUDGETS in url)
    await scene.change_unseen()
    shown = await scene.sees(lambda s: s.sources.stale_since)
    await scene.caught_up()
    return f"stale after {shown - began:.1f} s"


def answer_all(scene, **answer):
    async def rule(_):
        return web.Response(**answer)

    scene.gateway.rule = rule


async def answering(scene, **answer):
    answer_all(scene, **answer)
    scene.gateway.cut()


async def malformed(scene, line):
    answer_all(scene, body=line)
    await scene.end_watches(line)


async def expired_in_stream(scene):
    await scene.end_watches(json.dumps({"type": "ERROR", "object": EXPIRED}).encode(), BUDGETS)
    await scene.change_unseen()
    await scene.caught_up()


async def expired_continue_token(scene):
    """Pages of one, and the first list loses its token after it has handed over the ghost."""
    tokens = []

    async def rule(request):
        if BUDGETS in request.path and "continue" in request.query:
            tokens.append(request.query["continue"])
            if len(tokens) == 1:
                await scene.change_unseen()
                return web.json_response(EXPIRED, status=410)
        return await scene.gateway.forward(request, None if "watch" in request.query else {"limit": 1})

    body = {"metadata": {"name": "other"}, "spec": {}}
    await scene.admin.create(path("PodDisruptionBudget", scene.ref.namespace), body)
    scene.gateway.rule = rule
    scene.gateway.cut()
    await until(lambda: len(tokens) > 1)
    await scene.caught_up()


async def refused_while_starting(scene):
    await answering(scene, status=403)
    await scene.sees(lambda s: "budgets" in s.sources.problems and s.sources.problems["budgets"].forbidden)
    await scene.change_unseen()
    scene.gateway.rule = scene.gateway.forward
    await scene.caught_up()


async def recreated(scene):
    await scene.admin.delete(path("Deployment", scene.ref.namespace, "web"))
    await scene.sees(lambda s: s.objects.workload is None and not s.objects.revisions)
    uid = (await scene.create_workload(app="other"))["metadata"]["uid"]
    await scene.sees(
        lambda s: [r.owner.uid for r in s.objects.revisions] == [uid] and s.objects.workload.uid == uid
    )
    assert scene.engine.snapshot.objects.budgets == ()
    await scene.sees(is_fresh)


async def skewed_clock(scene):
    scene.gateway.rule = lambda request: scene.gateway.forward(
        request, headers={"Date": formatdate(time.time() - 3600, usegmt=True)}
    )
    scene.gateway.cut()
    await scene.sees(lambda s: round(s.cluster.clock_offset / 60) == -60 and not s.sources.problems)


def readings(snapshot):
    return [r.problem for r in snapshot.hpa.inputs.readings.values()] if snapshot.hpa.inputs else []


async def metrics_down(scene):
    await scene.engine.follow(Ref("Deployment", "shop", "web"))
    await scene.sees(lambda s: readings(s) == [""])
    await scene.lab.set_metrics(False)
    try:
        await scene.sees(lambda s: readings(s) == ["unavailable"] and is_fresh(s))
    finally:
        await scene.lab.set_metrics(True)
    await scene.sees(lambda s: readings(s) == [""])


async def metrics_hang(scene):
    async def rule(request):
        return await (asyncio.Future() if "metrics" in request.path else scene.gateway.forward(request))

    scene.gateway.rule = rule
    await scene.engine.follow(Ref("Deployment", "shop", "web"))
    await scene.sees(lambda s: readings(s) == ["unavailable"] and is_fresh(s))


async def lost_answer(scene, plan, arrives, status=None):
    """The first patch, or the answer to it, is lost. The change is made once all the same."""
    answers = []

    async def rule(request):
        if request.method != "PATCH":
            return await scene.gateway.forward(request)
        if arrives or scene.patches() > 1:
            answers.append((await scene.gateway.forward(request)).status)
        if not status:
            reset(request.transport)
        return web.Response(status=status or 200)

    planned = await plan(scene.engine._client, scene.ref)
    scene.gateway.rule = rule
    assert await scene.engine.perform(planned) == planned.done
    assert (scene.patches(), answers, await scene.generation()) == (1 if arrives else 2, [200], 2)


def scale_to_one(client, ref):
    return scale.scale(client, ref, 1)


async def write_fails_for_good(scene, status, said):
    async def rule(request):
        if request.method == "PATCH":
            return web.Response(status=status)
        return await scene.gateway.forward(request)

    plan = await template.restart(scene.engine._client, scene.ref)
    scene.gateway.rule = rule
    with pytest.raises(CockpitError, match=said) as caught:
        await scene.engine.perform(plan)
    assert str(caught.value).endswith(f"run: {plan.command}") and caught.value.exit_code == 3
    assert await scene.generation() == 1


async def overtaken(scene, hidden):
    """Another writer gets in between our read and our patch. A proxy may hide the conflict behind a 504."""

    async def rule(request):
        if request.method != "PATCH" or scene.patches() > 1:
            return await scene.gateway.forward(request)
        await scene.admin.patch(request.path, {"metadata": {"labels": {"by": "another"}}}, "merge")
        answer = await scene.gateway.forward(request)
        assert answer.status == 409
        return web.Response(status=504) if hidden else answer

    scene.gateway.rule = rule
    write = scene.engine.perform(await template.restart(scene.engine._client, scene.ref))
    assert (await write, scene.patches(), await scene.generation()) == ("restarted", 2, 2)


CASES = {
    "silent": partial(outage, silent),
    "short-silence": short_silence,
    "one-silent-watch": one_silent_watch,
    "metrics-hang": metrics_hang,
    "metrics-down": metrics_down,
    "refused": partial(outage, refused),
    "reset": partial(outage, resets),
    "429": partial(outage, partial(answering, status=429, text="Too many", headers={"Retry-After": "1"})),
    "500": partial(outage, partial(answering, status=500)),
    "502": partial(outage, partial(answering, status=502, text="<html>Bad gateway</html>")),
    "not-json": partial(outage, partial(malformed, line=b'{"type": "MODIF\xff')),
    "wrong-shape": partial(outage, partial(malformed, line=b'{"type": "ERROR", "object": 7}')),
    "410-in-stream": expired_in_stream,
    "expired-continue": expired_continue_token,
    "403-while-starting": refused_while_starting,
    "recreated": recreated,
    "skewed-clock": skewed_clock,
    "answer-lost": partial(lost_answer, plan=template.restart, arrives=True),
    "answer-504": partial(lost_answer, plan=template.restart, arrives=True, status=504),
    "scale-answer-lost": partial(lost_answer, plan=scale_to_one, arrives=True),
    "request-lost": partial(lost_answer, plan=scale_to_one, arrives=False),
    "always-429": partial(write_fails_for_good, status=429, said="the change was not made"),
    "always-503": partial(write_fails_for_good, status=503, said="not known whether the change was made"),
    "conflict": partial(overtaken, hidden=False),
    "conflict-behind-504": partial(overtaken, hidden=True),
}


@pytest.fixture(scope="module")
def outcomes(shared_lab):
    lab = shared_lab.get()

    async def play(name):
        async with asyncio.timeout(3 * LONGEST_WAIT), scene_of(lab, f"case-{name}") as scene:
            return await CASES[name](scene)

    async def everything():
        return await asyncio.gather(*map(play, CASES), return_exceptions=True)

    with pytest.MonkeyPatch.context() as patch:
        # All the cases share one process, so on a busy machine a write must wait longer for fresh data.
        patch.setattr("cockpit.engine.live._FRESH_SECONDS", LONGEST_WAIT)
        return dict(zip(CASES, asyncio.run(everything()), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_fault(outcomes, name):
    if isinstance(outcomes[name], BaseException):
        raise outcomes[name]
    if outcomes[name]:
        print(f"{name}: {outcomes[name]}")


@pytest.mark.spoils_lab
async def test_api_server_restart(lab):
    async with scene_of(lab, "restart", direct=True) as scene:
        began, restart = time.monotonic(), asyncio.create_task(lab.restart("kube-apiserver"))
        shown = await scene.sees(lambda s: s.sources.stale_since)
        await restart
        returned = time.monotonic()
        await scene.change_unseen()
        mended = await scene.caught_up()
    print(f"restart: stale after {shown - began:.1f} s, fresh {mended - returned:.1f} s after /readyz")
