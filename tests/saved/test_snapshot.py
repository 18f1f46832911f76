"""A snapshot of a real control plane: what it leaves out, how it answers, and its copy."""

import json
import re
import sys
from pathlib import Path

import pytest
import yaml

from cockpit.decode.saved.messages import LEFT_OUT
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.lab.handle import LabOptions, find_lab, start_lab
from cockpit.model.cluster import HOOK_KINDS
from cockpit.model.makers import DryRun
from cockpit.sources.drain import read_for_nodes
from cockpit.sources.saved.files import read_files
from tests.analysis.scripted import Script
from tests.saved.estate import NODES, SECRET, SPACE, add_secret, manifests, named_by_pay, secret
from tests.support import cockpit, connection_to, kubectl, until
from tests.terminal import Terminal

QUESTIONS = (
    "check -A",
    "check web",
    "overview",
    "outage",
    "outage --each topology.kubernetes.io/zone",
    *(f"drain {node} --dry-run" for node in NODES),
    "maintain -l pool=general --dry-run",
    "maintain -l pool=general --dry-run --fix --parallel 2",
)
WINDOW = ("maintain", "-l", "pool=general", "--allow-outage", "shop/broken", "-o", "json")


async def live(cluster, *words):
    return await cockpit(*words, "--kubeconfig", cluster.kubeconfig)


@pytest.fixture
async def snapshot(cluster, tmp_path):
    ran = await live(cluster, "snapshot", tmp_path / "saved.json", "--readonly")
    assert (ran.code, ran.err) == (0, "")
    return tmp_path / "saved.json"


def comparable(ran):
    """Less the one message that quotes a secret, and the flags with which a command reaches the cluster."""
    text = re.sub(r" --kubeconfig \S+| --context lab", "", ran.out)
    return ran.code, json.loads(text.replace(f"exec: {secret('waiting')}: not found", LEFT_OUT))


async def test_it_is_a_plain_list_with_no_secret(cluster, snapshot):
    everything = "all,pv,cm,events,nodes,priorityclasses,runtimeclasses,mutatingwebhookconfigurations"
    planted = set(re.findall(rf"{SECRET}-[\w-]+", (await kubectl(cluster, "get", everything, "-ojson")).out))
    assert len(planted) > 45
    text = snapshot.read_text()
    assert SECRET not in text
    assert not re.search(r'"(env|command|args|httpHeaders)"|last-applied', text)
    listed = json.loads(text)
    assert (listed["apiVersion"], listed["kind"]) == ("v1", "List")
    assert not {"Secret", "ConfigMap"} & {item["kind"] for item in listed["items"]}
    web = next(
        item for item in listed["items"] if item["kind"] == "Deployment" and item["metadata"]["name"] == "web"
    )
    assert web["spec"]["template"]["spec"]["containers"][0]["lifecycle"] == {
        "preStop": {"sleep": {"seconds": 5}}
    }
    read_by_kubectl = await kubectl(cluster, "label", "--local", "-f", snapshot, "a=b", "-o", "name")
    assert len(read_by_kubectl.out.splitlines()) == len(listed["items"])


@pytest.mark.parametrize("question", QUESTIONS)
async def test_it_answers_as_the_cluster_does(cluster, snapshot, question):
    words = (*question.split(), "-o", "json")
    assert comparable(await cockpit(*words, "-f", snapshot)) == comparable(await live(cluster, *words))


async def test_owners_are_the_same_whether_they_are_listed_or_read_by_name(cluster, monkeypatch):
    async with connection_to(cluster) as connection:
        by_name = (await read_for_nodes(connection.client, None)).makers
        monkeypatch.setattr("cockpit.sources.makers.MOST_READ_SINGLY", 0)
        assert (await read_for_nodes(connection.client, None)).makers == by_name
    assert len(by_name) >= 5 and {maker.dry_run for maker in by_name.values()} == {DryRun.ACCEPTED}


async def test_a_dump_from_kubectl_gives_the_same_verdicts(cluster):
    kinds = "nodes,all,pdb,pv,pvc,quota,limits,controllerrevisions,secrets,cm,runtimeclasses"
    words = ("maintain", "-l", "pool=general", "--dry-run", "--fix", "-o", "json")
    expected = [(step["verdict"], step["down"]) for step in (await live(cluster, *words)).json["steps"]]
    for form in ("yaml", "json"):
        dump = await kubectl(cluster, "get", kinds, "-A", "-o", form, "--show-managed-fields")
        ran = await cockpit(*words, "-f", "-", stdin=dump.out)
        assert [(step["verdict"], step["down"]) for step in ran.json["steps"]] == expected
        assert "no admission webhook" in ran.err
    one_namespace = await kubectl(cluster, "get", kinds, "-n", "shop", "-o", "json")
    ran = await cockpit(*words, "-f", "-", stdin=one_namespace.out)
    assert (ran.code, ran.json["ok"]) == (1, False)
    assert "the files seem to lack some of the cluster's pods" in ran.json["not_checked"]
    no_budgets = await kubectl(cluster, "get", kinds.replace("pdb,", ""), "-A", "-o", "json")
    ran = await cockpit(*words, "-f", "-", stdin=no_budgets.out)
    assert (ran.code, ran.json["ok"]) == (1, False)
    assert "the files lack the poddisruptionbudgets" in ran.json["not_checked"]


async def test_it_carries_the_answers_of_admission_and_what_could_not_be_read(cluster, tmp_path):
    file = tmp_path / "saved.json"
    async with connection_to(cluster) as connection:
        client, policies = connection.client, "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
        await Script(client).forbid(
            "no-web", "", "pods/eviction", "CREATE", "!request.name.startsWith('web')"
        )
        web = next(pod for pod in await read(client, "Pod", SPACE) if pod.name.startswith("web"))

        async def is_refused():
            return await Script(client).evict(web, dryRun="All") == 422

        try:
            await until(is_refused)
            await live(cluster, "snapshot", file)
            ran = await cockpit("drain", web.node, "--dry-run", "-f", file, "-o", "json")
            assert [pod["verdict"] for pod in ran.json["pods"] if pod["name"] == web.name] == ["blocked"]
        finally:
            await client.delete(f"{policies}ybindings/no-web")
            await client.delete(f"{policies}ies/no-web")
    await kubectl(cluster, "create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer")
    ran = await live(cluster, "snapshot", file, "--as", "viewer", "-o", "json")
    assert ran.code == 0 and {"Node", "Pod"} <= set(ran.json["unread"])
    assert (
        "not allowed to list these kinds: Namespace, Node" in ran.err and "only in namespace shop" in ran.err
    )
    words = ("check", "-n", SPACE, "-o", "json")
    assert comparable(await cockpit(*words, "-f", file)) == comparable(
        await live(cluster, *words, "--as", "viewer")
    )
    ran = await cockpit("lab", "--headless", "-f", file)
    assert ran.code == 3 and "a copy needs every Node" in ran.err


async def test_a_missing_secret_is_found_by_its_name_alone(cluster, tmp_path, monkeypatch):
    file, words, heard = tmp_path / "saved.json", (*WINDOW, "--dry-run", "--fix"), []

    def overheard(response):
        heard.append(response.text)
        return response.json()

    async with connection_to(cluster) as connection:
        client = connection.client
        with monkeypatch.context() as patched:
            patched.setattr("cockpit.kube.client._document", overheard)
            patched.setattr("cockpit.kube.client.PAGE", 1)
            assert await client.only_names(path("Secret", SPACE)) == {secret("name"), secret("volume")}
        assert len(heard) == 2 and not any(secret("data") in text or '"data"' in text for text in heard)
        await client.delete(path("Secret", SPACE, secret("volume")))
        try:
            ran = await live(cluster, *words)
            await live(cluster, "snapshot", file)
        finally:
            await add_secret(Script(client), secret("volume"))
    assert ran.json["verdict"] == "blocked" and f"Secret {secret('volume')}, which does not exist" in ran.out
    assert SECRET not in file.read_text()
    ran.out = ran.out.replace(secret("volume"), LEFT_OUT)
    assert comparable(await cockpit(*words, "-f", file)) == comparable(ran)
    rehearsed = await cockpit(*WINDOW, "--rehearse", "--fix", "-f", file)
    assert (rehearsed.code, rehearsed.json["verdict"]) == (1, "stuck")


async def test_the_read_only_role_is_told_that_secrets_were_not_looked_for(cluster, tmp_path):
    file, words = tmp_path / "saved.json", (*WINDOW, "--dry-run", "--fix")
    await kubectl(cluster, "apply", "-f", Path(__file__).parents[2] / "docs/rbac/read-only.yaml")
    await kubectl(cluster, "create", "clusterrolebinding", "r", "--clusterrole=cockpit-read-only", "--user=r")
    ran = await live(cluster, *words, "--as", "r")
    gap = "whether the secrets that the new Pods name exist, as you may not list secrets in namespace shop"
    assert gap in ran.json["not_checked"] and "does not exist" not in ran.out
    assert (ran.code, ran.json["verdict"]) == (1, "unknown")
    assert "may not list configmaps and secrets in namespace shop" in " ".join(
        ran.json["steps"][0]["reasons"]
    )
    await live(cluster, "snapshot", file, "--as", "r")
    assert comparable(await cockpit(*words, "-f", file)) == comparable(ran)


async def test_a_later_manifest_wins(snapshot, tmp_path):
    pay = next(
        each for each in manifests() if each["kind"] == "Deployment" and each["metadata"]["name"] == "pay"
    )
    pay["spec"]["replicas"] = 2
    (tmp_path / "pay.yaml").write_text(yaml.safe_dump_all([pay, *named_by_pay()]))
    before = await cockpit(*WINDOW, "--dry-run", "-f", snapshot)
    after = await cockpit(*WINDOW, "--dry-run", "-f", snapshot, "-f", tmp_path / "pay.yaml")
    assert (before.json["verdict"], after.json["verdict"]) == ("blocked", "ok")
    assert "1 new Pod" in after.err


async def test_its_copy_keeps_every_pod_in_place_and_takes_every_command(cluster, snapshot, tmp_path):
    async def placement(lab):
        async with connection_to(lab) as connection:
            pods = await read(connection.client, "Pod")
            return {
                p.name: (p.node, p.ready, p.owner and p.owner.name, p.spec.priority, p.spec.overhead)
                for p in pods
            }

    with start_lab(LabOptions(fast=True, original=read_files([str(snapshot)], None))) as copy:
        assert (copy.copy.replaced, copy.copy.added, copy.copy.refused) == (0, 0, ())
        async with connection_to(copy) as connection:
            await Script(connection.client).controllers_caught_up()
            assert [await connection.client.list(path(kind)) for kind in HOOK_KINDS[:2]] == [[], []]
        assert await placement(copy) == await placement(cluster)
        ours, theirs = [(await live(lab, "overview", "-o", "json")) for lab in (copy, cluster)]
        assert "This is a copy of lab, judged by Kubernetes v1." in ours.err
        for key, fields in (("nodes", ("name", "drain")), ("workloads", ("name", "ready", "desired"))):
            seen = [
                sorted([each[name] for name in fields] for each in ran.json[key]) for ran in (ours, theirs)
            ]
            assert seen[0] == seen[1]
        assert (await live(copy, "set-image", "web", "demo:2", "--yes")).code == 0
        probed = await live(copy, "probe", "svc/web", "--duration", "1s", "-o", "json")
        assert probed.json["requests"] > 0 and probed.json["lost"] == 0
        mark = tmp_path / "ran"
        ran = await live(copy, "maintain", NODES[1], "--fix", "--yes", "--exec", f"touch {mark}")
        assert (ran.code, mark.exists()) == (0, False), ran.out
        assert (
            await live(copy, "stop-node", NODES[1], "--yes", "--force", "--restart-after", "1s")
        ).code == 0


async def test_by_keyboard_a_snapshot_is_saved_and_a_window_rehearsed(cluster, tmp_path):
    words = (sys.executable, "-m", "cockpit", "web", "--kubeconfig", cluster.kubeconfig, "--readonly")
    with Terminal(*words, env={"COCKPIT_ASCII": "0"}, cwd=tmp_path) as terminal:
        await terminal.shows("2/2 ready")
        terminal.type(":snapshot")
        await terminal.shows("without secrets")
        terminal.type("\r")
        await terminal.shows("Enter save")
        terminal.type("\r")
        await terminal.shows(r"Saved \d+ objects")
        terminal.type("o")
        await terminal.shows("could be drained now")
        terminal.type("\t m")
        await terminal.shows("r rehearse")
        terminal.type("r")
        await terminal.shows("On the copy, the window", "judged by Kubernetes")
    with Terminal(sys.executable, "-m", "cockpit", "lab", "-f", tmp_path / "snapshot.json") as terminal:
        await terminal.shows("Overview", "copy of lab", "judged by Kubernetes", "shop/pay")
        terminal.type("\r")
        await terminal.shows("Rollout", "judged by Kubernetes", absent="Overview")


async def test_a_rehearsal_ends_as_the_real_window_does(cluster, tmp_path):
    """Last, as it moves the Pods."""
    mark = tmp_path / "ran"

    async def both(*more):
        async with connection_to(cluster) as connection:
            before = await read(connection.client, "Pod")
            rehearsed = await live(
                cluster, *WINDOW, *more, "--rehearse", "--readonly", "--exec", f"touch {mark}"
            )
            assert await read(connection.client, "Pod") == before and not mark.exists()
        assert find_lab() is None and rehearsed.json["rehearsed"]
        assert (rehearsed.json["copy"]["pods_replaced"], rehearsed.json["copy"]["refused"]) == (0, [])
        print(rehearsed.err)
        return rehearsed, await live(cluster, *WINDOW, *more, "--yes")

    rehearsed, real = await both()
    blocked = next(step["node"] for step in real.json["steps"] if step["verdict"] == "blocked")
    assert (rehearsed.code, real.code, rehearsed.json["verdict"]) == (1, 1, "stuck")
    assert rehearsed.json["stuck"]["node"] == blocked and "shop/pay" in rehearsed.json["stuck"]["reason"]

    # Argo CD could undo the cure of a workload that it manages, and then the plan would be unknown.
    await kubectl(cluster, "annotate", "-n", SPACE, "deployment/pay", "pdb/pay", "argocd.argoproj.io/x-")
    rehearsed, real = await both("--fix")
    assert (rehearsed.code, real.code) == (0, 0)
    steps = [
        [(step["node"], step["verdict"], step["down"]) for step in ran.json["steps"]]
        for ran in (rehearsed, real)
    ]
    assert steps[0] == steps[1]
    fewest = {each["name"]: each["fewest_ready"] for each in rehearsed.json["workloads"]}
    assert fewest == {"web": 1, "pay": 1, "db": 1}  # The DaemonSet has neither a Service nor a budget.
    assert rehearsed.json["estimated_seconds"] >= 3 * 6  # each node has a Pod that sleeps 5 s in preStop
