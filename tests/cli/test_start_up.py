import subprocess
import sys

UP_TO_THE_SCREEN = """
import sys
from cockpit.cli.main import parse
parse(["web"])
import cockpit.cli.connect, widgets.live_app
print(*sys.modules)
"""
NEEDED_ONLY_LATER = {
    "cockpit.analysis.audit",
    "cockpit.analysis.disruption.drain",
    "cockpit.analysis.rollout_forecast",
    "cockpit.cli.help",
    "cockpit.drill",
    "cockpit.engine.planners",
    "cockpit.lab",
    "kubernetes",
    "widgets.operations.dispatch",
}


def test_the_first_screen_does_not_wait_for_modules_that_only_a_key_needs():
    loaded = set(subprocess.check_output([sys.executable, "-c", UP_TO_THE_SCREEN], text=True).split())
    assert "widgets.app" in loaded
    assert not loaded & NEEDED_ONLY_LATER


def test_a_plain_watch_does_not_load_textual():
    script = "import sys, cockpit.cli.main, cockpit.cli.watch; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "cockpit.engine.watch" in loaded
    assert "textual" not in loaded
