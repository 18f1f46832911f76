"""The registry tells owners apart by API group and kind."""

import pytest

from cockpit.kinds import kind_of, workload_ref
from cockpit.model.pod import Owner, Pod
from cockpit.model.workload import Ref

TRAITS = ("runs_to_completion", "takes_extra_replica", "keeps_pod_names", "one_pod_per_node")


@pytest.mark.parametrize(
    ("api_version", "kind", "traits"),
    [
        ("batch/v1", "Job", {"runs_to_completion"}),
        ("apps/v1", "Deployment", {"takes_extra_replica"}),
        ("apps/v1", "StatefulSet", {"keeps_pod_names"}),
        ("apps/v1", "DaemonSet", {"one_pod_per_node"}),
        ("apps/v1", "ReplicaSet", set()),
        ("argoproj.io/v1alpha1", "Rollout", set()),
        ("apps.kruise.io/v1beta1", "StatefulSet", {"keeps_pod_names"}),
        ("apps.kruise.io/v1alpha1", "DaemonSet", set()),
        ("batch.volcano.sh/v1alpha1", "Job", set()),
        ("example.com/v1", "Deployment", set()),
        ("example.com/v1", "StatefulSet", set()),
    ],
)
def test_an_owner_has_the_traits_of_its_group_and_kind(api_version, kind, traits):
    found = kind_of(Owner(kind, "x", "uid", api_version))
    assert {trait for trait in TRAITS if getattr(found, trait)} == traits


@pytest.mark.parametrize(
    ("ref", "spelling"),
    [
        (Ref("StatefulSet", "shop", "db"), "sts/db"),
        (Ref("StatefulSet", "shop", "db", "apps.kruise.io/v1beta1"), "statefulset.apps.kruise.io/db"),
        (Ref("CloneSet", "shop", "db", "apps.kruise.io/v1alpha1"), "cloneset/db"),
    ],
)
def test_a_command_for_pasting_never_names_the_built_in_namesake(ref, spelling):
    assert str(ref) == spelling


@pytest.mark.parametrize(
    ("api_version", "kind", "name"),
    [("apps/v1", "Deployment", "web"), ("example.com/v1", "ReplicaSet", "web-abc")],
)
def test_only_a_built_in_replica_set_leads_to_a_deployment(api_version, kind, name):
    owner = Owner("ReplicaSet", "web-abc", "uid", api_version)
    found = workload_ref(Pod("web-abc-x", "shop", labels={"pod-template-hash": "abc"}, owner=owner))
    assert (found.kind, found.name) == (kind, name)
