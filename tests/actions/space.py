"""A namespace of the lab, with what tests of writes do in it."""

from contextlib import asynccontextmanager

from cockpit.analysis.rollout import rollout
from cockpit.engine.live import LiveEngine
from cockpit.engine.waits import rollout_outcome
from cockpit.kinds import kind_of
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.model.workload import Ref
from cockpit.present.words.rollout import rollout_end_text
from tests.analysis.scripted import Script, pod_spec, workload
from tests.support import cockpit, kubectl, until

NOWHERE = {"nodeSelector": {"no": "where"}}  # revisions need no running Pods
PROBE = {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 1, "timeoutSeconds": 10}
SCALE = {
    "specReplicasPath": ".spec.replicas",
    "statusReplicasPath": ".status.replicas",
    "labelSelectorPath": ".status.selector",
}


def running(image="demo:1.6.0", **more):
    return pod_spec(containers=[{"name": "app", "image": image, "readinessProbe": PROBE, **more}])


class Space:
    """A namespace of one test's own."""

    def __init__(self, lab, connection, name):
        self.lab, self.connection, self.client, self.name = lab, connection, connection.client, name
        self.script = Script(connection.client)

    async def add(self, kind, name, spec=None, replicas=1, labels=None, **more):
        spec = spec or running()
        await self.script.apply(
            self.name, workload(kind, name, labels or {"app": name}, spec, replicas, **more)
        )
        return Ref(kind, self.name, name)

    async def get(self, ref):
        return await self.client.get(path(ref.kind_key, self.name, ref.name))

    async def patch(self, ref, body):
        await self.client.patch(path(ref.kind_key, self.name, ref.name), body, "strategic")

    async def do(self, planning):
        plan = await planning
        await self.connection.perform(plan, lambda _: None)
        return plan

    async def kubectl(self, *words):
        return await kubectl(self.lab, "-n", self.name, *words)

    async def cockpit(self, *words, **options):
        flags = ("--kubeconfig", self.lab.kubeconfig, "-n", self.name)
        return await cockpit(*words, *flags, **options)

    async def settled(self, kind, name, *more, **fields):
        ref = await self.add(kind, name, *more, **fields)

        async def ready():
            raw = await self.get(ref)
            return raw["status"].get("availableReplicas", 0) == raw["spec"]["replicas"]

        await until(ready)
        return ref

    async def follow(self, ref, verb, meanwhile=None, seconds=120, **values):
        """What a command does, without a process of its own. Returns whether it went well, and its words."""
        async with LiveEngine(self.connection) as engine:
            await engine.follow(ref)
            await engine.complete()
            await engine.perform(await engine.plan(verb, ref, **values))
            if meanwhile:
                await meanwhile()
            end = await rollout_outcome(engine, seconds, lambda _: None)
            return end.ok, rollout_end_text(end, ref, seconds, "undo", ())

    async def define(self, group, kind, **subresources):
        """A custom resource with no schema and no controller. Returns the path of its objects here."""
        plural, schema = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        version = {"name": "v1alpha1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [version | {"subresources": {"status": {}, **subresources}}],
        }
        if not await self.client.find(path("CustomResourceDefinition", None, f"{plural}.{group}")):
            await self.script.add("CustomResourceDefinition", None, f"{plural}.{group}", spec=spec)

        async def served():
            groups = (await self.client.get("/apis"))["groups"]
            return group in [g["name"] for g in groups] and await self.client.find(f"/apis/{group}/v1alpha1")

        await until(served)
        return f"/apis/{group}/v1alpha1/namespaces/{self.name}/{plural}"

    async def history(self, ref, newest):
        """Once revision `newest` exists."""

        async def written():
            kind = kind_of(ref).revision_kind
            records = await read(self.client, kind, self.name, labelSelector=f"app={ref.name}")
            by_number = {record.revision: record for record in records}
            return newest in by_number and by_number

        return await until(written)

    @asynccontextmanager
    async def watch(self, ref):
        """Yields a function that waits for a state of the rollout, as it would look `later` seconds on."""

        async def reach(wanted, later=0):
            def reached():
                return wanted(state := rollout(engine.snapshot, engine.now() + later)) and state

            return await until(reached)

        async with LiveEngine(self.connection) as engine:
            await engine.follow(ref)
            await engine.complete()
            yield reach


def owned_by(raw):
    names = {key: raw["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": raw["apiVersion"], "kind": raw["kind"], "controller": True, **names}]
