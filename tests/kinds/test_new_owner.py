"""An owner that is only written and registered reaches decoding, the reader, a snapshot and the planner."""

import json
import sys
from pathlib import Path

import pytest

from cockpit.decode.needs import with_needs_noted
from tests.actions.space import Space, owned_by
from tests.analysis.scripted import pod_spec, start_scripted_lab, workload
from tests.kinds.made_up import VERSION
from tests.saved.test_files import SNAPSHOT
from tests.support import cockpit, connection_to, run, until

ROOT = Path(__file__).parents[2]
HUGE = pod_spec(containers=[{"name": "app", "image": "demo", "resources": {"requests": {"cpu": "900"}}}])
# The built-in StatefulSet is there to be confused with its namesake, whose replacement fits nowhere.
BUILT_IN = workload("StatefulSet", "db", {"app": "built-in"}, pod_spec(), 0)
OWNERS = [
    workload("Herd", "sheep", {"app": "sheep"}, pod_spec(), note="s3cr3t") | {"apiVersion": VERSION},
    workload("Herd", "goats", {"app": "goats"}, pod_spec(), retired=True) | {"apiVersion": VERSION},
    workload("StatefulSet", "db", {"app": "db"}, HUGE) | {"apiVersion": VERSION},
]
STATUS = {"replicas": 1, "readyReplicas": 1, "observedGeneration": 1}


async def with_new_owners(*words):
    ran = await run(sys.executable, "-m", "tests.kinds.made_up", *words, env={"PYTHONPATH": str(ROOT)})
    assert "Traceback" not in ran.err and "internal error" not in ran.err, ran.err
    return ran


async def fits(program, node, *source):
    plan = (await program("drain", node, "--dry-run", "-o", "json", *source)).json
    ours = (pod for pod in plan["pods"] if pod["name"].endswith("-made-up"))
    return {pod["name"].removesuffix("-made-up"): (pod["fits"], "nknown" in pod["fit"]) for pod in ours}


async def check_answers(node, *source):
    assert await fits(with_new_owners, node, *source) == {
        "sheep": (True, False),
        "goats": (None, False),
        "db": (False, False),
    }
    overview = (await with_new_owners("overview", "-o", "json", *source)).json
    rows = [(each["kind"], each["name"], each["ready"]) for each in overview["workloads"]]
    assert {("Herd", "sheep", 1), ("StatefulSet", "db", 1)} <= set(rows)
    audit = await with_new_owners("check", "statefulset.example.com/db", "-o", "json", *source)
    assert audit.code in (0, 1), audit.err


async def test_a_new_owner_is_planned_from_files(tmp_path):
    dump, made = json.loads(SNAPSHOT.read_text()), []
    node = next(item for item in dump["items"] if item["kind"] == "Node")["metadata"]["name"]
    # Without the webhook, no dry run is needed to know that a Pod is admitted.
    dump["items"] = [item for item in dump["items"] if "Webhook" not in item["kind"]]
    for owner in OWNERS:
        name = owner["metadata"]["name"]
        stored = owner | {"metadata": {"name": name, "namespace": "shop", "uid": name}, "status": STATUS}
        stored = with_needs_noted(stored, ())  # A snapshot says of each owner which objects its Pods name.
        metadata = {"name": f"{name}-made-up", "namespace": "shop", "uid": f"{name}-pod"}
        metadata |= {"labels": {"app": name}, "ownerReferences": owned_by(stored)}
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        pod = {"metadata": metadata, "spec": pod_spec(nodeName=node), "status": status}
        made += [stored, {"apiVersion": "v1", "kind": "Pod", **pod}]
    source = tmp_path / "dump.json"
    source.write_text(json.dumps(dump | {"items": dump["items"] + made}))

    assert await fits(cockpit, node, "-f", source) == dict.fromkeys(("sheep", "goats", "db"), (None, True))
    await check_answers(node, "-f", source)


@pytest.mark.cluster
async def test_a_new_owner_is_read_from_a_cluster_and_saved(tmp_path):
    with start_scripted_lab() as lab:
        async with connection_to(lab) as connection:
            space = Space(lab, connection, "shop")
            await space.script.node("a")
            await space.script.node("b")
            await space.script.apply("shop", BUILT_IN)
            for owner in OWNERS:
                name, url = owner["metadata"]["name"], await space.define("example.com", owner["kind"])
                await until(lambda url=url: space.client.find(url))
                stored = await space.client.create(url, owner)
                await space.client.patch(f"{url}/{name}/status", {"status": STATUS})
                spec, references = pod_spec(nodeName="a"), owned_by(stored)
                await space.script.pod(
                    "shop", f"{name}-made-up", {"app": name}, spec, "ready", ownerReferences=references
                )
        source, file = ("--kubeconfig", lab.kubeconfig), tmp_path / "saved.json"
        await check_answers("a", *source)
        ran = await with_new_owners("snapshot", file, *source)
        assert ran.code == 0, ran.err
    assert '"retired":true' in file.read_text() and "s3cr3t" not in file.read_text()
    await check_answers("a", "-f", file)
