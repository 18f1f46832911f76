import asyncio

import pytest

from cockpit.actions.objects import named
from cockpit.actions.plan import to_the_end
from cockpit.model.errors import BadInput
from cockpit.model.workload import Ref


async def test_work_that_must_end_outlives_a_cancellation():
    begun, allowed, done = asyncio.Event(), asyncio.Event(), []

    async def work():
        begun.set()
        await allowed.wait()
        done.append(True)

    task = asyncio.create_task(to_the_end(work()))
    await begun.wait()
    task.cancel()
    asyncio.get_running_loop().call_soon(allowed.set)
    with pytest.raises(asyncio.CancelledError):
        await task
    assert done


def test_an_objects_group_is_never_dropped():
    theirs = Ref("Job", "shop", "a", "batch.volcano.sh/v1alpha1")
    assert named("job.batch/b", "shop", [theirs]).api_version == "batch/v1"
    assert named("job.batch.volcano.sh/b", "shop", [theirs]).api_version == theirs.api_version
    with pytest.raises(BadInput, match="no kind"):
        named("services.serving.knative.dev/web", "shop")
