"""Guarded releases on the lab. COCKPIT_LONG=1 runs twenty bad ones and twenty good ones."""

import asyncio
import os
from contextlib import aclosing

import pytest
from aiohttp import web

from cockpit.analysis.guard import GuardOptions, GuardVerdict
from cockpit.engine.connection import Connection
from cockpit.engine.guard import Guard
from cockpit.engine.live import LiveEngine
from cockpit.journal.events import Noted
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from cockpit.kube.lists import read
from cockpit.model.action import Verb
from cockpit.present.words.guard import verdict_text
from cockpit.probe.settings import ProbeSettings, TrafficOptions
from tests.actions.space import PROBE, running
from tests.kube.proxies import Gateway
from tests.lab.helpers import wait_for_answers
from tests.support import LONGEST_WAIT, all_of

LONG = bool(os.environ.get("COCKPIT_LONG"))
# On a busy machine the routing lags and replies come late. Neither may pass for a fault of the release.
GRACEFUL = {
    "lifecycle": {"preStop": {"sleep": {"seconds": 6}}},
    "readinessProbe": PROBE | {"timeoutSeconds": 10},
    "ports": [{"containerPort": 8080}],
}
ABRUPT = GRACEFUL | {"lifecycle": {}}
GUARD = ("--guard", "--yes", "--probe-timeout", "10", "-o", "json")
SLOW_START = ("--ready-within", f"{LONGEST_WAIT}s")
RECREATE = {"strategy": {"type": "Recreate"}}
# The image, how the workload is set up, and the cause that the guard must find.
BAD = [
    ("demo:errors", {}, "loss"),
    ("demo:crash", {}, "crashed"),
    ("demo:unready", RECREATE, "none-ready"),
    ("demo:nope", {"kind": "StatefulSet"}, "stuck"),
    *([("demo:unready", {}, "stuck")] if LONG else []),
]


async def serving(space, name, kind="Deployment", container=GRACEFUL, **fields):
    ref = await space.settled(
        kind, name, running(**container) | {"terminationGracePeriodSeconds": 10}, 2, **fields
    )
    ports = [{"port": 80, "targetPort": 8080}]
    await space.script.add("Service", space.name, name, spec={"selector": {"app": name}, "ports": ports})
    pods = await read(space.client, "Pod", space.name, labelSelector=f"app={name}")
    await wait_for_answers(await space.lab.service_url(space.name, name, 80), *(pod.name for pod in pods))
    return ref


async def guarded(space, ref, image, *flags):
    ran = await space.cockpit("set-image", str(ref), image, *GUARD, "--bake", "5", "--rate", "40", *flags)
    found = ran.json["guard"]
    print(image, {key: found[key] for key in ("verdict", "cause", "recovered", "total")})
    assert ran.code == (0 if found["verdict"] == "kept" else 1) and "ends if this process does" in ran.err
    return found


async def image_of(space, ref):
    return (await space.get(ref))["spec"]["template"]["spec"]["containers"][0]["image"]


@pytest.mark.parametrize("turn", range(4 if LONG else 1))
async def test_a_bad_release_goes_back_to_exactly_what_it_left(space, turn):
    async def one(name, image, fields, cause):
        ref = await serving(space, name, **fields, revisionHistoryLimit=turn)
        before = (await space.get(ref))["spec"]
        found = await guarded(space, ref, image)
        assert (found["verdict"], found["cause"], found["recovered"]) == ("undone", cause, True), found
        if cause == "loss":  # The requests that were lost during the undo count too.
            assert f"the release and its undo cost {found['total']['lost']} of" in found["reason"]
        after = await space.get(ref)
        assert (after["spec"], after["status"]["readyReplicas"]) == (before, 2)

    await all_of(*(one(f"bad-{number}", *case) for number, case in enumerate(BAD)))


@pytest.mark.parametrize("turn", range(7 if LONG else 1))
async def test_a_good_release_is_kept(space, turn):
    async def one(name, fields):
        ref = await serving(space, name, **fields)
        found = await guarded(space, ref, "demo:1.6.1", *SLOW_START)
        assert (found["verdict"], await image_of(space, ref)) == ("kept", "demo:1.6.1"), found

    await all_of(one("web", {}), one("db", {"kind": "StatefulSet"}), one("all-at-once", RECREATE))


async def test_what_cannot_be_measured_is_unknown_and_stays(space):
    async def one(name, cause, *flags):
        ref = await (serving(space, name) if flags else space.settled("Deployment", name))
        image = "demo:errors" if cause != "too-few" else "demo:1.6.1"
        found = await guarded(space, ref, image, *SLOW_START, *flags)
        assert (found["verdict"], found["cause"]) == ("unknown", cause), found
        assert await image_of(space, ref) != "demo:1.6.0"

    await all_of(one("slow", "too-few", "--rate", "1"), one("alone", "no-prober"))


async def test_nothing_is_released_on_a_baseline_that_fails(space):
    ref = await serving(space, "web")
    flags = (*GUARD, "--path", "/absent", "--bake", "1")
    for ran in await all_of(
        space.cockpit("set-image", "web", "demo:1.6.1", *flags), space.cockpit("restart", "web", *flags)
    ):
        found = ran.json["guard"]
        assert (ran.code, found["verdict"], found["cause"]) == (1, "unknown", "bad-baseline"), ran
        assert (await space.get(ref))["metadata"]["generation"] == 1
        assert "Nothing was changed" in found["reason"] and "without --guard" in found["reason"]


async def test_what_old_pods_lose_as_they_stop_is_reported_and_only_the_new_pods_are_judged(space):
    async def one(name, *images):
        """On a busy machine a Pod may stop so late that it loses nothing, so there are several tries."""
        ref = await serving(space, name, container=ABRUPT)
        for image in images:
            found = await guarded(space, ref, image, *SLOW_START)
            if found["verdict"] != "kept" or found["release"]["lost"]:
                break
        return found

    good, bad = await all_of(one("good", *["demo:1.6.1", "demo:1.6.0"] * 2), one("bad", "demo:errors"))
    assert good["verdict"] == "kept" and 0 < good["old_pods"]["lost"] <= good["release"]["lost"], good
    assert "preStop" in good["reason"] and "preStop" in good["old_pods"]["cure"]
    assert (bad["verdict"], bad["cause"], bad["recovered"]) == ("undone", "loss", True), bad


async def test_a_later_change_by_someone_else_is_never_undone(space):
    ref = await serving(space, "web")

    async def meddle():
        await space.history(ref, 2)
        await space.kubectl("set", "env", ref, "MENDED=1")

    # The guard would undo this release too, but it waits for longer than the other change can take.
    found, _ = await all_of(guarded(space, ref, "demo:unready", *SLOW_START), meddle())
    assert (found["verdict"], found["cause"], await image_of(space, ref)) == (
        "unknown",
        "superseded",
        "demo:unready",
    )


async def test_a_retried_release_is_judged_as_it_stands_and_is_not_undone(space):
    async def one(name, image, verdict, cause):
        ref = await serving(space, name)
        await space.kubectl("set", "image", ref, f"app={image}")
        flags = (*GUARD, *SLOW_START, "--bake", "1", "--rate", "40")
        ran = await space.cockpit("set-image", str(ref), image, *flags)
        found, is_bad = ran.json["guard"], verdict != "kept"
        assert (found["verdict"], found["cause"], ran.code) == (verdict, cause, int(is_bad)), ran
        assert (f"cockpit undo deploy/{name}" in found["reason"]) == is_bad
        assert await image_of(space, ref) == image

    await all_of(
        one("stuck", "demo:nope", "unknown", "stuck"),
        one("failing", "demo:errors", "unknown", "loss"),
        one("good", "demo:1.6.1", "kept", "healthy"),
    )
    for name, image, code in [("stuck", "demo:nope", 1), ("good", "demo:1.6.1", 0)]:
        assert (await space.cockpit("set-image", name, image, "--dry-run")).code == code


async def release_through_faults(space, name, method, status, times):
    """Guards a release that crashes. Once the undo begins, `times` requests for the workload get `status`."""
    ref, refused, undoing = await space.settled("Deployment", name), [], asyncio.Event()

    async def rule(request):
        is_meant = request.method == method and request.path.endswith(f"/{name}")
        if is_meant and undoing.is_set() and len(refused) < times:
            refused.append(request.path)
            return web.Response(status=status, headers={"Retry-After": "1"} if status == 429 else {})
        return await gateway.forward(request)

    def note(_, event):
        if isinstance(event, Noted) and "guard: undoing" in event.text:
            undoing.set()

    async with Gateway(space.client.context.server, space.client.credentials.tls) as gateway:
        gateway.rule = rule
        async with (
            aclosing(Client(Context("lab", space.name, {"server": gateway.url}, {}))) as client,
            LiveEngine(Connection.over(client, space.lab), note) as engine,
        ):
            await engine.follow(ref)
            await engine.complete()
            release = await engine.plan(Verb.SET_IMAGE, ref, image="demo:crash")
            guard = await Guard.of(engine, release, GuardOptions(), TrafficOptions("", ProbeSettings()))
            result = await guard.run(lambda _: None)
    assert refused
    return result, await image_of(space, ref)


async def test_the_undo_outlasts_a_busy_server_or_prints_its_command(space, monkeypatch):
    monkeypatch.setattr("cockpit.engine.guard._UNDO_SECONDS", 0)
    *passing, (failed, image) = await all_of(
        release_through_faults(space, "throttled", "PATCH", 429, times=1),
        release_through_faults(space, "unavailable", "PATCH", 503, times=1),
        release_through_faults(space, "unread", "GET", 500, times=1),
        release_through_faults(space, "down", "PATCH", 503, times=100),
    )
    assert [(result.verdict, image) for result, image in passing] == [(GuardVerdict.UNDONE, "demo:1.6.0")] * 3
    said = verdict_text(failed, GuardOptions())
    assert (failed.verdict, image) == (GuardVerdict.UNKNOWN, "demo:crash")
    assert "the undo FAILED" in said and said.count("kubectl") == 1
    assert said.endswith("rollout undo deploy/down --to-revision=1")


async def test_what_cannot_be_guarded_is_refused_before_any_change(space):
    ref = await space.settled("StatefulSet", "db", updateStrategy={"type": "OnDelete"})
    refusals = {
        ("--guard",): "nothing to guard",
        ("--guard", "--no-wait"): "leave out --no-wait",
        ("--guard", "--max-loss", "100"): "below 100%",
    }
    for flags, said in refusals.items():
        ran = await space.cockpit("set-image", "sts/db", "demo:1.6.1", "--yes", *flags)
        assert ran.code == 2 and said in ran.err
    assert await image_of(space, ref) == "demo:1.6.0"
