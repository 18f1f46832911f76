"""A manifest, as people write it, decodes to what the API server would make of it."""

import random
from dataclasses import replace

import pytest

from cockpit.decode.by_kind import DECODERS
from cockpit.kinds import KINDS
from cockpit.kube.paths import path
from cockpit.model.autoscaler import Behavior, Metric, Rules, ScalingPolicy
from cockpit.model.workload import Ref, Workload
from tests.analysis.scripted import each
from tests.support import connection_to

HPA = "HorizontalPodAutoscaler"
TARGET = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 5}


def decoded(kind, **spec):
    return DECODERS[kind]({"metadata": {"name": "web"}, "spec": spec})


@pytest.mark.parametrize("kind", [*KINDS, "Pod", "Service", "PodDisruptionBudget"])
def test_a_missing_namespace_is_default(kind):
    assert decoded(kind, containers=[]).namespace == "default"


@pytest.mark.parametrize(("spec", "replicas"), [({}, 1), ({"replicas": None}, 1), ({"replicas": 0}, 0)])
def test_omitted_replicas_are_one(spec, replicas):
    assert decoded("Deployment", **spec).replicas == replicas


def test_a_partial_behavior_is_filled_in():
    behavior = decoded(HPA, **TARGET, behavior={"scaleDown": {"stabilizationWindowSeconds": 60}}).behavior
    assert behavior == Behavior(down=Rules((ScalingPolicy("Percent", 100, 15),), window=60))


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((text, 50 * 1e-3) for text in ("0.05", 0.05, "50m", "5e-2", ".05")),
        ("0.35", 350 * 1e-3),
        (0, 0),
        ("1", 1),
    ],
)
def test_a_tolerance_is_the_controllers_however_it_is_written(written, value):
    assert decoded(HPA, **TARGET, behavior={"scaleUp": {"tolerance": written}}).behavior.up.tolerance == value


def test_an_hpa_of_autoscaling_v1_has_its_cpu_target():
    assert decoded(HPA, **TARGET, targetCPUUtilizationPercentage=60).metrics == (
        Metric("Resource", "cpu", "Utilization", 60),
    )


@pytest.mark.parametrize(
    ("marks", "managers"),
    [({"kustomize.toolkit.fluxcd.io/name": "x"}, ("Flux",)), ({"not-argocd.argoproj.io/x": "x"}, ())],
)
def test_a_tool_is_known_by_its_whole_domain(marks, managers):
    assert DECODERS["Deployment"]({"metadata": {"name": "web", "labels": marks}}).managers == managers


def test_an_hpa_does_not_scale_a_namesake_of_another_group():
    theirs = {"apiVersion": "apps.kruise.io/v1beta1", "kind": "StatefulSet", "name": "web"}
    autoscaler = decoded(HPA, maxReplicas=5, scaleTargetRef=theirs)
    assert not autoscaler.scales(Ref("StatefulSet", "default", "web"))
    assert autoscaler.scales(Ref("StatefulSet", "default", "web", "apps.kruise.io/v1alpha1"))


def drawn(seed):
    """One manifest of each kind. Each optional field is given, null or left out."""
    pick = random.Random(seed).choice

    def some(**fields):
        return {
            name: pick([value, value, value, None]) for name, value in fields.items() if pick([True, False])
        }

    def rules():
        policies = [{"type": "Pods", "value": 2, "periodSeconds": 30}]
        return some(selectPolicy="Min", stabilizationWindowSeconds=pick([0, 60]), policies=policies)

    container = {"name": "app", "image": "demo"} | some(
        resources=some(limits={"cpu": pick([1, "0.5", "500m"])}, requests={"memory": "1.5Gi"}),
        readinessProbe={"httpGet": {"port": 80} | some(path="/ready", scheme="HTTPS")},
        lifecycle=some(preStop={"sleep": {"seconds": 1}}),
        ports=[{"containerPort": 80} | some(name="http")],
    )
    pod = {"containers": [container]} | some(
        terminationGracePeriodSeconds=5,
        tolerations=[{"key": "k"} | some(operator="Equal", value="v", effect="NoSchedule")],
        volumes=[{"name": "v"} | some(emptyDir={})],
        schedulerName="other",
    )
    common = {
        "selector": {"matchLabels": {"a": "b"}},
        "template": {"metadata": {"labels": {"a": "b"}}, "spec": pod},
    }
    partitioned = {"type": "RollingUpdate", "rollingUpdate": some(partition=1)}
    specs = {
        "Deployment": common | some(replicas=pick([0, 3]), paused=True, strategy=some(type="Recreate")),
        "StatefulSet": common | some(replicas=2, updateStrategy=partitioned),
        "DaemonSet": common | some(updateStrategy=some(type="OnDelete")),
        "ReplicaSet": common | some(replicas=2),
        "Service": {"ports": [{"port": 80} | some(targetPort=81, protocol="TCP", name="a")]}
        | some(selector={"a": "b"}),
        "PodDisruptionBudget": some(selector={}, minAvailable=pick([1, "50%"])),
        HPA: TARGET | some(minReplicas=2, metrics=[], behavior=some(scaleUp=rules(), scaleDown=rules())),
    }
    return [(kind, {"metadata": {"name": "web"}, "spec": spec}) for kind, spec in specs.items()]


def comparable(record):
    """Less what only a stored object has."""
    if isinstance(record, Workload):
        record = replace(
            record, template=replace(record.template, digest=""), template_writers=(), replicas_writer=""
        )
    return replace(record, uid="", created=0) if hasattr(record, "uid") else record


async def test_random_manifests_decode_as_their_server_side_dry_runs_do(bare_lab):
    manifests = [manifest for seed in range(40) for manifest in drawn(seed)]
    async with connection_to(bare_lab) as connection:
        stored = await each(
            connection.client.create(path(kind, "default"), raw, dryRun="All") for kind, raw in manifests
        )
    for (kind, raw), theirs in zip(manifests, stored, strict=True):
        assert comparable(DECODERS[kind](raw)) == comparable(DECODERS[kind](theirs)), raw
