"""The experiment whose figures are in docs/figures.md: one faulty release with and without the guard."""

import asyncio
import os

from tests.e2e.conftest import IMAGES

FAULTY = os.environ.get("COCKPIT_E2E_FAULTY_IMAGE", "demo:errors")
SECONDS = 90


async def lost_during(cluster, *words, code):
    """Counted by a prober of its own, over the same time for each way."""
    probe = (
        "probe",
        "svc/guarded",
        "--path",
        "/",
        "--rate",
        "10",
        "--duration",
        SECONDS,
        "--yes",
        "-o",
        "json",
    )
    release = cluster.cockpit("set-image", "guarded", *words, "--yes", "-o", "json", code=code, timeout=300)
    tally, ran = await asyncio.gather(cluster.cockpit(*probe, timeout=300), release)
    print(f"\n{words}: lost {tally.json['lost']} of {tally.json['requests']}. {ran.json['outcome']}")
    return tally.json["lost"], ran.json


async def test_the_guard_undoes_a_faulty_release_and_keeps_a_good_one(cluster):
    await cluster.deploy("guarded", pre_stop=5)
    guarded, told = await lost_during(cluster, FAULTY, "--guard", code=1)
    assert (told["guard"]["verdict"], told["guard"]["recovered"]) == ("undone", True)
    _, told = await lost_during(cluster, IMAGES[1], "--guard", "--bake", "30", code=0)
    assert told["guard"]["verdict"] == "kept"
    unguarded, _ = await lost_during(cluster, FAULTY, code=0)
    assert guarded < unguarded / 3
