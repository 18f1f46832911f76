"""`watch --guard` around upgrades by the real Helm. COCKPIT_LONG=1 runs ten bad ones and ten good ones."""

import json
import os
import secrets
from pathlib import Path

import pytest

from cockpit.kinds.base import pod_template
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from tests.actions.space import Space
from tests.lab.helpers import wait_for_answers
from tests.programs import from_conda
from tests.support import LONGEST_WAIT, all_of, run

LONG = bool(os.environ.get("COCKPIT_LONG"))
AT_ONCE = int(os.environ.get("COCKPIT_AT_ONCE", 4))
CHART = Path(__file__).parents[1] / "fixtures" / "charts" / "shop"
KINDS = {"web": "Deployment", "api": "Deployment", "stock": "StatefulSet"}
NEXT = "--set defaults.image=demo:1.6.1"
SOON = ("--ready-within", "20s")
# Each has the upgrade's flags, and the cause and the culprit that the guard must find.
BAD = {
    "errors": (f"{NEXT} --set services.api.image=demo:errors", "loss", "api"),
    "crash-while-helm-waits": (f"{NEXT} --set services.stock.image=demo:crash --wait", "crashed", "stock"),
    "crash": (f"{NEXT} --set services.web.image=demo:crash", "crashed", "web"),
    "never-ready": (f"{NEXT} --set services.api.image=demo:unready", "stuck", "api"),
    "missing-image": (f"{NEXT} --set services.stock.image=demo:nope", "stuck", "stock"),
    "wrong-readiness-path": ("--set services.web.readinessPath=/absent", "stuck", "web"),
    "fits-no-node": (f"{NEXT} --set services.api.cpu=64", "stuck", "api"),
    "wrong-service-port": ("--set services.web.port=9090", "loss", "web"),
    "refused-half-way": (f"{NEXT} --set refused=true", "command-failed", None),
    "new-service-crashes": (f"{NEXT} --set services.mail.image=demo:crash", "crashed", "mail"),
}
GOOD = {
    "all-images": NEXT,
    "all-images-while-helm-waits": f"{NEXT} --wait",
    "one-with-a-hook": "--set services.web.image=demo:1.6.1",
    "one-without-a-hook": "--set services.api.image=demo:1.6.1",
    "stateful-set": "--set services.stock.image=demo:1.6.1",
    "settings": "--set greeting=welcome",
    "requests": "--set defaults.cpu=20m",
    "more-replicas": f"{NEXT} --set services.api.replicas=3",
    "adds-hooks": "--set defaults.preStop=3",
    "new-service": f"{NEXT} --set services.mail.replicas=1",
}


@pytest.fixture(scope="module")
def helm_environment(tmp_path_factory):
    programs, home = from_conda("kubernetes-helm", "4"), tmp_path_factory.mktemp("helm")
    homes = {f"HELM_{name}_HOME": str(home / name) for name in ("CACHE", "CONFIG", "DATA")}
    return {**homes, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "SHELL": "/bin/sh"}


class Shop:
    """The chart, installed in a namespace of its own."""

    def __init__(self, space, environment):
        self.space = space
        self.environment = environment | {
            "HELM_NAMESPACE": space.name,
            "KUBECONFIG": str(space.lab.kubeconfig),
        }

    async def helm(self, *words):
        ran = await run("helm", *words, env=self.environment)
        assert ran.code == 0, ran.err
        return ran

    async def install(self):
        space = self.space
        await self.helm("install", "shop", CHART, "--wait", f"--timeout={LONGEST_WAIT}s")
        for name in KINDS:
            pods = await read(space.client, "Pod", space.name, labelSelector=f"app={name}")
            await wait_for_answers(await space.lab.service_url(space.name, name, 80), *(p.name for p in pods))

    async def upgrade(self, name, flags, *more):
        # A limit of 3% takes few requests to judge, and the errors of a bad release are far above it.
        ran = await self.space.cockpit(
            *("watch", "--guard", "--yes", "-o", "json", "--bake", "3", "--max-loss", "3"),
            *("--probe-timeout", "10", "--exec", f"helm upgrade shop {CHART} {flags}"),
            *("--undo", "helm rollback shop", *more),
            env=self.environment,
        )
        found = ran.json["guard"]
        print(name, {key: found[key] for key in ("verdict", "cause", "recovered", "total")})
        return ran, found

    async def templates(self):
        found = {}
        for kind in set(KINDS.values()):
            for raw in await self.space.client.list(path(kind, self.space.name)):
                found[raw["metadata"]["name"]] = pod_template(raw)
        return found

    async def history(self):
        return json.loads((await self.helm("history", "shop", "-o", "json")).out)


async def is_rolled_back(shop, name):
    flags, cause, culprit = BAD[name]
    before = await shop.templates()
    patience = SOON if "unready" in flags or "absent" in flags else ("--ready-within", f"{LONGEST_WAIT}s")
    ran, found = await shop.upgrade(name, flags, *patience)
    assert (found["verdict"], found["cause"], found["recovered"], ran.code) == ("undone", cause, True, 1), (
        ran.err
    )
    blamed = found["workload"]["name"] if found["workload"] else found["probe"]
    assert (blamed and blamed.rpartition("/")[2]) == culprit, found
    assert await shop.templates() == before and all(each["undone"] for each in found["workloads"])
    last = (await shop.history())[-1]
    assert (last["revision"], last["status"], last["description"]) == (3, "deployed", "Rollback to 1")


async def is_kept(shop, name):
    before = await shop.templates()
    ran, found = await shop.upgrade(name, GOOD[name], "--ready-within", f"{LONGEST_WAIT}s")
    assert (found["verdict"], ran.json["ok"], ran.code) == ("kept", True, 0), ran.err
    changed = {each for each, template in (await shop.templates()).items() if template != before.get(each)}
    assert changed and {each["name"] for each in found["workloads"]} == changed
    assert [each["status"] for each in await shop.history()] == ["superseded", "deployed"]


def rounds():
    pairs = list(zip(BAD, GOOD, strict=True))[: None if LONG else 1]
    size = max(1, AT_ONCE // 2)
    return [pairs[start : start + size] for start in range(0, len(pairs), size)]


@pytest.mark.parametrize("pairs", rounds(), ids=lambda pairs: pairs[0][0])
async def test_a_bad_upgrade_is_rolled_back_and_a_good_one_is_kept(space, helm_environment, pairs):
    async def one(check, name):
        namespace = await space.script.namespace(f"helm-{secrets.token_hex(3)}")
        shop = Shop(Space(space.lab, space.connection, namespace), helm_environment)
        await shop.install()
        await check(shop, name)
        await space.client.delete(path("Namespace", name=namespace))

    await all_of(*(one(is_rolled_back, bad) for bad, _ in pairs), *(one(is_kept, good) for _, good in pairs))
