"""A snapshot of a cluster with real kubelets rehearses to the outcome that the real window then has."""

import time

from tests.e2e.test_window import WORKERS, fresh_shop
from tests.support import run


async def rehearsed_and_real(cluster, file, *more, code):
    await cluster.cockpit("snapshot", file)
    words = ("maintain", "-l", WORKERS, "-o", "json", *more)
    began = time.monotonic()
    rehearsed = await cluster.cockpit(*words, "--rehearse", "-f", file, code=code, timeout=300)
    between = time.monotonic()
    real = await cluster.cockpit(*words, "--yes", code=code, timeout=600)
    print(
        rehearsed.err,
        f"The rehearsal took {between - began:.0f} s, the window {time.monotonic() - between:.0f} s.",
    )
    assert [rehearsed.json["copy"][key] for key in ("pods_replaced", "pods_added", "refused")] == [0, 0, []]
    return rehearsed.json, real.json


async def test_a_window_that_blocks(cluster, tmp_path):
    async with fresh_shop(cluster):
        allowed = ("--allow-outage", f"{cluster.namespace}/*")
        rehearsed, real = await rehearsed_and_real(cluster, tmp_path / "saved.json", *allowed, code=1)
        node = next(step["node"] for step in real["steps"] if step["verdict"] == "blocked")
        assert rehearsed["stuck"]["node"] == node and "/pay-" in rehearsed["stuck"]["reason"]
        # The real window refuses to start, so kubectl shows that the node does block.
        drain = await run(cluster.program, "drain", node, "--ignore-daemonsets", "--timeout=30s")
        await cluster.kubectl("uncordon", node)
        assert drain.code == 1 and "pay-" in drain.err and "disruption budget" in drain.err


async def test_a_window_that_completes(cluster, tmp_path):
    async with fresh_shop(cluster):
        rehearsed, real = await rehearsed_and_real(cluster, tmp_path / "saved.json", "--fix", code=0)
        for key in ("node", "verdict", "down", "pending", "fewest_ready"):
            assert [step[key] for step in rehearsed["steps"]] == [step[key] for step in real["steps"]], key
