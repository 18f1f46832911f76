"""`watch --guard` on the lab, around releases by kubectl. Each case has a namespace, and they run at once."""

import json
import os
import secrets
import signal
import sys
from asyncio import timeout
from asyncio.subprocess import PIPE

import pytest

from cockpit.kube.paths import path
from tests.actions.space import Space
from tests.rollout.test_guard import ABRUPT, SLOW_START, image_of, serving
from tests.support import LONGEST_WAIT, all_of, child

GUARD = ("watch", "--guard", "--yes", "-o", "json", *SLOW_START)
OLD = "demo:1.6.0"


@pytest.fixture
def each_in_a_namespace(space, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{space.lab.kubectl.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("KUBECACHEDIR", str(tmp_path / "cache"))
    monkeypatch.setenv("SHELL", "/bin/sh")

    async def one(case):
        name = await space.script.namespace(f"guard-{secrets.token_hex(3)}")
        await case(Space(space.lab, space.connection, name), tmp_path / name)
        await space.client.delete(path("Namespace", name=name))

    return lambda *cases: all_of(*map(one, cases))


def set_image(space, name, image):
    return f"kubectl -n {space.name} set image deploy/{name} app={image}"


async def guarded(space, *commands, flags=(), **options):
    ran = await space.cockpit(*GUARD, "--exec", " && ".join(commands), *flags, **options)
    assert (ran.code, ran.json["ok"]) == (1, False), ran.err
    return ran.json["guard"], ran.err


async def all_of_a_bad_release_is_undone_and_nothing_else(space, _):
    web, api, other = await all_of(*(space.settled("Deployment", name) for name in ("web", "api", "other")))

    async def colleague():
        await space.history(web, 2)
        await space.patch(other, {"spec": {"template": {"metadata": {"annotations": {"by": "colleague"}}}}})

    kubectl = f"kubectl -n {space.name}"
    commands = (
        f"{kubectl} create deployment mail --image={OLD}",
        set_image(space, "web", "demo:1.6.1"),
        f"{kubectl} wait {other} --timeout=9m --for=jsonpath={{.spec.template.metadata.annotations.by}}",
        set_image(space, "api", "demo:crash"),
        "sleep 3600",
    )
    (found, said), _ = await all_of(guarded(space, *commands), colleague())
    assert (found["verdict"], found["cause"], found["workload"]["name"]) == ("undone", "crashed", "api"), said
    assert [(each["name"], each["change"], each["undone"]) for each in found["workloads"]] == [
        ("api", "template", True),
        ("mail", "created", False),
        ("web", "template", True),
    ]
    assert [await image_of(space, ref) for ref in (web, api)] == [OLD, OLD]
    assert (await space.get(other))["spec"]["template"]["metadata"]["annotations"] == {"by": "colleague"}
    assert [each["name"] for each in found["changed_by_others"]] == ["other"]
    assert found["reason"].endswith("delete deploy/mail") and found["recovered"] is None
    assert said.index("puts back only Pod templates") < said.index("Watching")


async def a_later_change_keeps_the_undo_command_from_running(space, mark):
    web = await space.settled("Deployment", "web")
    commands = set_image(space, "web", "demo:1.6.1"), f"kubectl -n {space.name} set env {web} A=1", "false"
    found, said = await guarded(space, *commands, flags=("--undo", f"touch {mark}"))
    assert (found["verdict"], found["cause"], mark.exists()) == ("unknown", "superseded", False), said


async def a_gitops_agent_is_not_fought(space, _):
    web = await space.settled("Deployment", "web")
    await space.kubectl("annotate", web, "argocd.argoproj.io/tracking-id=shop")
    found, said = await guarded(space, set_image(space, "web", "demo:crash"))
    assert (found["verdict"], found["cause"], found["not_undone"]) == ("unknown", "crashed", "agent"), said
    assert await image_of(space, web) == "demo:crash" and "Argo CD" in found["reason"]
    assert said.index("Argo CD manages deploy/web") < said.index("Watching")


async def an_undo_command_that_does_nothing_has_failed(space, mark):
    await space.settled("Deployment", "web")
    found, said = await guarded(
        space,
        set_image(space, "web", "demo:1.6.1"),
        "false",
        flags=("--undo", f"touch {mark}"),
        constants={"cockpit.engine.release_undo._EFFECT_SECONDS": 0},
    )
    assert (found["verdict"], found["cause"], found["not_undone"]) == (
        "unknown",
        "command-failed",
        "failed",
    ), said
    assert mark.exists() and found["reason"].endswith("rollout undo deploy/web --to-revision=1")


async def test_what_is_undone(each_in_a_namespace):
    await each_in_a_namespace(
        all_of_a_bad_release_is_undone_and_nothing_else,
        a_later_change_keeps_the_undo_command_from_running,
        a_gitops_agent_is_not_fought,
        an_undo_command_that_does_nothing_has_failed,
    )


async def no_command_runs_where_the_guard_cannot_work(space, mark):
    await serving(space, "web", container=ABRUPT)
    found, said = await guarded(space, f"touch {mark}", flags=("--path", "/absent"))
    assert (found["verdict"], found["cause"]) == ("unknown", "bad-baseline"), said
    assert "without --guard" in found["reason"]
    rules = [{"apiGroups": ["", "apps"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
    await space.script.add("Role", space.name, "reader", rules=rules)
    await space.kubectl("create", "rolebinding", "reader", "--role=reader", "--user=reader")
    for flags, refusal in {("--readonly",): "--readonly refuses", ("--as", "reader"): "may not"}.items():
        ran = await space.cockpit(*GUARD, "--exec", f"touch {mark}", *flags)
        assert ran.code == 3 and refusal in ran.err, ran.err
    assert not mark.exists()


async def a_command_that_changes_nothing_is_neither_kept_nor_undone(space, mark):
    await serving(space, "web", container=ABRUPT)
    flags = ("--undo", f"touch {mark}", "--bake", "1", "--max-loss", "5", "--probe-timeout", "10")
    for command in ("true", "false"):
        found, said = await guarded(space, command, flags=flags)
        assert (found["verdict"], found["cause"], mark.exists()) == ("unknown", "no-change", False), said


async def released_meanwhile(space, image, interrupt):
    """Runs a guard with no command, and releases the image once the guard is ready."""
    web = await space.settled("Deployment", "web")
    command = sys.executable, "-m", "cockpit", *GUARD, "--kubeconfig", space.lab.kubeconfig, "-n", space.name
    async with child(*command, stdout=PIPE, stderr=PIPE) as process, timeout(2 * LONGEST_WAIT):

        async def says(text):
            while text not in (line := await process.stderr.readline()):
                assert line

        await says(b"watches only the Pods")
        await space.kubectl("set", "image", web, f"app={image}")
        if interrupt:
            await says(image.encode())
            process.send_signal(signal.SIGINT)
        out, _ = await process.communicate()
    assert process.returncode != 0
    return json.loads(out)["guard"], await image_of(space, web)


async def a_release_from_elsewhere_is_undone(space, _):
    found, image = await released_meanwhile(space, "demo:crash", interrupt=False)
    assert (found["verdict"], found["cause"], image) == ("undone", "crashed", OLD), found


async def ctrl_c_undoes_nothing_and_says_how_to(space, _):
    found, image = await released_meanwhile(space, "demo:unready", interrupt=True)
    assert (found["verdict"], found["cause"], image) == ("unknown", "interrupted", "demo:unready"), found
    assert found["reason"].endswith("rollout undo deploy/web --to-revision=1")


async def test_how_the_guard_begins_and_ends(each_in_a_namespace):
    await each_in_a_namespace(
        no_command_runs_where_the_guard_cannot_work,
        a_command_that_changes_nothing_is_neither_kept_nor_undone,
        a_release_from_elsewhere_is_undone,
        ctrl_c_undoes_nothing_and_says_how_to,
    )
