"""A window's options as they are typed on the screen, and its plan as it is laid out there."""

import time

import pytest

from cockpit.analysis.window.plan import plan_window
from cockpit.analysis.window.step import Setting
from cockpit.model.window import Expect, WindowOptions, WindowRules
from cockpit.present.window_plan import window_plan_document, window_plan_lines
from tests.support import until
from tests.widgets.gallery import showing
from tests.widgets.whole_cluster import town
from widgets.operations.window_forms import options_form


async def test_the_options_form_takes_the_brakes_and_stays_open_on_a_mistake():
    async with showing("under-load", (80, 24)) as user:
        form, accepted = options_form(WindowOptions(gates=("./no-alerts",)), "shop"), []
        await user.app.push_screen(form, accepted.append)
        typed = {"gate command 2": "./db-healthy", "expect": "soon", "until": "2h", "rebalance": "yes"}
        for name, text in typed.items():
            form.inputs[name].value = text
        await user.presses("enter", then='Expect must be reboot, nothing or empty, and not "soon"')
        form.inputs["expect"].value = "reboot"
        await user.presses("enter")
        await until(lambda: accepted)
    (options,) = accepted
    assert (options.gates, options.expect) == (("./no-alerts", "./db-healthy"), Expect.REBOOT)
    assert options.rebalance and options.until == pytest.approx(time.time() + 7200, abs=600)


def test_a_plan_gives_each_cause_and_action_a_line_and_its_json_keeps_them_together():
    whole, names = town(3)
    plan = plan_window(whole, names[:1], Setting(WindowRules(), 1000))
    rows = [row.plain.strip() for row in window_plan_lines(plan, None, "", 2000)]
    assert "✗ Deployment shop/pay has 1 Pod that cannot leave." in rows
    assert "Why  Its budget allows no eviction now." in rows
    assert "Do   --fix adds a temporary replica." in rows
    assert any(row.startswith("kubectl -n shop patch pdb pay") for row in rows)
    reason = window_plan_document(plan)["steps"][0]["reasons"][0]
    assert "cannot leave. Its budget allows no eviction now." in reason and "patch pdb pay" in reason
