import pytest

from cockpit.actions.objects import named
from cockpit.model.errors import BadInput
from cockpit.model.workload import Ref


def test_an_objects_group_is_never_dropped():
    theirs = Ref("Job", "shop", "a", "batch.volcano.sh/v1alpha1")
    assert named("job.batch/b", "shop", [theirs]).api_version == "batch/v1"
    assert named("job.batch.volcano.sh/b", "shop", [theirs]).api_version == theirs.api_version
    with pytest.raises(BadInput, match="no kind"):
        named("services.serving.knative.dev/web", "shop")
