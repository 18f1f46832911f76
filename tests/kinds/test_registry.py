"""The registry tells owners apart by API group and kind."""

import pytest

from cockpit.kinds import kind_of
from cockpit.model.pod import Owner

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
    ],
)
def test_an_owner_has_the_traits_of_its_group_and_kind(api_version, kind, traits):
    found = kind_of(Owner(kind, "x", "uid", api_version))
    assert {trait for trait in TRAITS if getattr(found, trait)} == traits
