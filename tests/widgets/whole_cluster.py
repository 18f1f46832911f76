"""The gallery's overview, window plan and outage, from records and with no cluster."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

from cockpit.analysis.disruption.drain import plan_drain
from cockpit.analysis.disruption.outage import Outages
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.analysis.overview import overview
from cockpit.analysis.window.plan import plan_window
from cockpit.analysis.window.step import Setting
from cockpit.engine.maintenance import Proposal
from cockpit.model.selector import Selector
from cockpit.model.window import WindowOptions
from cockpit.present.outage import outage_lines
from tests.analysis.build import budget, cluster, node, spec
from tests.window.test_outage_and_overview import USUAL, busy
from tests.window.test_plan import APART, deployment
from tests.window.towns import ZONE
from widgets.dialogs.base import Page
from widgets.operations.maintain import plan_dialog
from widgets.overview import OverviewPosition, OverviewScreen


def running(image):
    usual = spec(300, tolerations=USUAL)
    return replace(usual, containers=(replace(usual.containers[0], image=f"registry.example/shop/{image}"),))


def town(size):
    names = [f"ip-10-0-{n % 3}-{n + 11}.eu-west-1.compute.internal" for n in range(size)]
    room = {"cpu": 4000, "memory": 16 * 2**30 * 1000, "pods": 110_000}
    nodes = [
        replace(node(name, labels={ZONE: f"eu-west-1{'abc'[n % 3]}"}, version="v1.34.3"), allocatable=room)
        for n, name in enumerate(names)
    ]
    mail, crashing = deployment(names[2], name="mail", template=running("mail:4.0.2"), ready=0)
    records = [
        *deployment(*names[:3], template=replace(running("web:1.6.1"), anti_affinity=APART)),
        *deployment(names[0], name="pay", template=running("pay:2026.10.3")),
        *deployment(names[1], name="api", template=running("api:3f2a9c1")),
        mail,
        replace(crashing, readiness="False", status="CrashLoopBackOff"),
        *(each for n in range(3, size) for each in deployment(names[n], names[n - 1], name=f"app-{n}")),
        replace(budget(1, 1, "pay"), selector=Selector.of({"app": "pay"})),
        budget(3, 2),
        busy(70),
    ]
    return cluster(*nodes, *records), names


def overview_screen(size, app, window=None):
    whole, names = town(size)
    if window:
        held = replace(whole.nodes[2], cordoned=True, window_note="window c0ffee42, begun by ops@laptop")
        whole = whole.with_node_states([held])
    source = SimpleNamespace(
        namespace=None,
        drains={name: plan_drain(whole, name, DrainOptions(), 1000, one_of=len(names)) for name in names},
        drains_at=app.engine.now() - 2,
        drains_problem="",
        changes=0,
        lost=None,
        copy=None,
        current=lambda: overview(whole, 1000, watch=app.engine.snapshot.watch),
    )
    return OverviewScreen(app.engine, "production", source, OverviewPosition(), print, lambda: window)


def window_dialog(app):
    (whole, names), options = town(3), WindowOptions(services=("shop/svc/web",))
    plan = plan_window(whole, names[:2], Setting(options.rules, 1000))
    return plan_dialog(Proposal(plan, options, {}), "production", False)


def outage_page(app):
    whole, names = town(3)
    return Page(
        "If a node were lost", partial(outage_lines, [Outages(whole, 1000).of([n]) for n in names[:2]], 50)
    )
