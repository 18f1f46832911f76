"""Whole screens and dialogs, cell for cell. `make golden` rewrites them after a change."""

import os
import time
from pathlib import Path

import pytest

from tests.widgets.gallery import PICTURES, SIZES, showing

GOLDEN = Path(__file__).parents[1] / "fixtures" / "screens"


@pytest.fixture(autouse=True)
def same_everywhere():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        patch.setenv("COCKPIT_ASCII", "0")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("name", PICTURES)
async def test_screen(name):
    screens = []
    for size in SIZES:
        async with showing(name, size) as user:
            rows = [row.rstrip() for row in user.screen.splitlines()]
        screens.append("\n".join(["=== {}x{}".format(*size), *rows, ""]))
    golden = GOLDEN / f"{name}.txt"
    if os.environ.get("COCKPIT_REWRITE_SCREENS"):
        golden.write_text("".join(screens), encoding="utf-8")
    assert "".join(screens) == golden.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["node-down", "projector-node-down"])
async def test_pods_on_a_stopped_node_are_never_plainly_ready(name):
    async with showing(name, (160, 48)) as user:
        assert "4/4 ready, 2 unconfirmed" in user.screen
        assert "2 Ready" in user.screen
        assert "4 Ready" not in user.screen
