"""Every screen and dialog, with few Pods and with 500, from stored recordings and with no cluster."""

from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from cockpit.actions.plan import Plan
from cockpit.analysis.disruption.drain import plan_drain
from cockpit.analysis.disruption.node_loss import node_loss
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.engine.replay import ReplayEngine
from cockpit.journal import events
from cockpit.journal.recording import read_recording
from cockpit.model.action import Action
from cockpit.model.history import Eviction, EvictionState
from cockpit.model.selector import Selector
from cockpit.model.snapshot import Guide
from cockpit.model.window import WindowOptions
from cockpit.model.workload import Ref
from cockpit.present.audit import finding_lines
from cockpit.present.choices import NODE_COLUMNS, node_choices
from cockpit.present.layout import notes
from cockpit.present.words import drain_previews, node_previews, previews
from cockpit.present.words.handover import work_elsewhere_text
from cockpit.present.words.pod import pod_description
from tests.analysis.build import budget, cluster, node, owner, pod, spec
from tests.analysis.shop import Shop
from tests.support import until
from tests.widgets import evening, night
from tests.widgets.crowd import crowded
from tests.widgets.driver import running
from tests.widgets.whole_cluster import outage_page, overview_screen, window_dialog
from widgets.dialogs.ask import Confirm, Form
from widgets.dialogs.base import Page
from widgets.dialogs.drain import DrainProgress
from widgets.dialogs.logs import Logs
from widgets.dialogs.picker import Picker
from widgets.operations.maintain import status_dialog, stop_dialog
from widgets.operations.resuming import outcome_dialog
from widgets.operations.window_forms import options_form
from widgets.replay_app import ReplayCockpit

FIXTURES = Path(__file__).parents[1] / "fixtures"
SIZES = ((80, 24), (120, 40), (200, 55))
TOUR, WRITES, WINDOW = "recording-format-1", "recording-format-1-writes", "recording-format-1-window"


def confirm(preview, command):
    return Confirm(Plan.of(preview, Action(), None, command=command), "kind-kind", {}, False)


def shop(web_pods):
    """A node whose workloads fare in every way."""

    def pods(name, *nodes):
        own = {"owner": owner(name=name), "labels": {"app": name}}
        return [pod(f"{name}-{n}", host, spec=spec(1), **own) for n, host in enumerate(nodes)]

    nodes = [
        replace(node(name), allocatable={"cpu": 4000, "pods": 10**6})
        for name in ("worker", "worker2", "worker3")
    ]
    everywhere = ("worker", "worker2", "worker3")
    return cluster(
        *nodes,
        *pods("web", *["worker"] * web_pods, "worker2", "worker3"),
        *pods("pay", "worker", "worker2"),
        *pods("api", "worker"),
        *pods("cart", *everywhere),
        *pods("search", *everywhere),
        replace(budget(2, 2, "pay"), selector=Selector.of({"app": "pay"})),
    )


@cache
def drain_plan(web_pods):
    return plan_drain(shop(web_pods), "worker", DrainOptions(), 1000)


def drain_dialog(web_pods, app):
    preview = drain_previews.drain(drain_plan(web_pods), 600)
    preview = replace(preview, maintain_command="cockpit maintain worker")
    return confirm(preview, "kubectl drain worker --ignore-daemonsets")


def draining(web_pods, app):
    web, pay = (Ref("Deployment", "shop", name) for name in ("web", "pay"))
    states = [EvictionState.GONE, EvictionState.TERMINATING]
    evictions = [Eviction(f"shop/web-{n}", states[n % 2], workload=web) for n in range(web_pods)]
    why = "Budget pay can spare no Pod: it needs 2 healthy and has 2. No further Pod is on its way."
    evictions.append(Eviction("shop/pay-0", EvictionState.WAITING, why, pay, True, "run 3 replicas"))
    app.engine.fold.apply(app.engine.now(), events.Draining(tuple(evictions)))
    return DrainProgress("worker", app.engine, app._loop.create_future(), app.engine.now() - 12)


def stop_node_dialog(app):
    return confirm(
        node_previews.stop_node("worker", node_loss(shop(2), "worker"), True), "docker stop worker"
    )


def image_dialog(app):
    workload = app.engine.snapshot.objects.workload
    moves = [(workload.template.spec.apps[0], "dmeo:1.6.1")]
    return confirm(
        previews.set_image(workload, "", moves, ["helm"]), "kubectl set image deploy/web web=dmeo:1.6.1"
    )


def undo_dialog(app):
    objects = app.engine.snapshot.objects
    first = min(objects.revisions, key=lambda revision: revision.revision)
    preview = replace(
        previews.undo(objects.workload, first, 3), diff=("-  - image: demo:1.6.1", "+  - image: demo:1.6.0")
    )
    return confirm(preview, "kubectl rollout undo deploy/web --to-revision=1")


def node_picker(app):
    snapshot = app.held or app.engine.snapshot
    names = [each.name for each in snapshot.objects.nodes]
    counts = {name: 6 + sum(each.node == name for each in snapshot.objects.pods) for name in names}
    return Picker(
        "Drain which node?",
        list(zip(node_choices(names, snapshot, counts, ()), names, strict=True)),
        1,
        NODE_COLUMNS,
    )


def audit_page(app):
    spoiled = Shop()
    spoiled.hosts, spoiled.pdb["spec"]["minAvailable"] = ["a", "a"], 2
    return Page("Audit of deploy/web", partial(finding_lines, spoiled.findings()))


def pod_page(app):
    described = app.engine.snapshot.objects.pods[0]
    return Page(
        f"Pod {described.name}", lambda width: notes(pod_description(described, [], 0), width, "", "")
    )


def logs(app):
    async def read(*_):
        for number in range(80):
            yield f"GET /healthz 200, request {number}"

    return Logs(app.engine.snapshot.objects.pods[0], read)


def form(app):
    return Form("Scale deploy/web", "Type the number of replicas.", {"replicas": "2"}, None)


def window_is(make, app):
    app.engine.fold.apply(app.engine.now(), events.WindowChanged(make(app.engine.now()), whole=True))


def owner_is_dead(app):
    app.note_cluster_window(night.status(app.engine.now(), alive=False))


def held_overview(app):
    return overview_screen(4, app, night.status(app.engine.now()))


def watch_is(make, app):
    app.engine.fold.apply(app.engine.now(), events.WatchChanged(make(app.engine.now()), whole=True))


WATCHED = partial(watch_is, evening.under_way)


def window_status(app):
    return status_dialog(night.status(app.engine.now()), "cockpit maintain", readonly=False)


def unknown_outcome(app):
    return outcome_dialog("worker-3", [work_elsewhere_text(night.evicting(1000).step("worker-3"))])


# Each has the recording and its second. Then come keys to press, "500" for that many Pods, or a function
# that is given the app and may return a dialog to open.
PICTURES = {
    "under-load": (TOUR, 45),
    "mid-rollout": (TOUR, 55),
    "node-down": (TOUR, 100),
    "stuck-rollout": (WRITES, 9.92),
    "blocked-drain": (WRITES, 12),
    "many-pods": (TOUR, 55, "500"),
    "many-pods-spread": (TOUR, 45, "500", "2", "f"),
    "many-pods-rollout": (TOUR, 45, "500", "3", "f"),
    "full-hpa": (TOUR, 45, "1", "f"),
    "full-spread": (TOUR, 100, "2", "f"),
    "full-rollout": (TOUR, 55, "3", "f"),
    "full-budget": (WRITES, 12, "4", "f"),
    "full-probe": (TOUR, 100, "5", "f"),
    "full-timeline": (TOUR, 100, "6", "f"),
    "projector-load": (TOUR, 45, "P"),
    "projector-rollout": (TOUR, 55, "P"),
    "projector-node-down": (TOUR, 100, "P"),
    "projector-many-pods": (TOUR, 55, "500", "P"),
    "help": (TOUR, 45, "question_mark"),
    "what-if": (TOUR, 45, "w"),
    "form": (TOUR, 45, form),
    "set-image": (TOUR, 45, image_dialog),
    "undo": (TOUR, 100, undo_dialog),
    "filter": (TOUR, 45, "500", "slash", "x", "4"),
    "palette": (TOUR, 45, "colon"),
    "lesson": (TOUR, 45, "narrated"),
    "stop-node": (TOUR, 45, stop_node_dialog),
    "node-picker": (TOUR, 45, node_picker),
    "node-picker-many": (TOUR, 45, "500", node_picker, "1", "2"),
    "drain-plan": (TOUR, 45, partial(drain_dialog, 2)),
    "drain-plan-many-pods": (TOUR, 45, partial(drain_dialog, 500)),
    "draining": (TOUR, 45, partial(draining, 2)),
    "draining-many-pods": (TOUR, 45, partial(draining, 500)),
    "audit": (TOUR, 45, audit_page),
    "describe": (TOUR, 45, pod_page),
    "logs": (TOUR, 45, logs),
    "overview": (TOUR, 45, partial(overview_screen, 3), "tab", "space"),
    "overview-many": (TOUR, 45, partial(overview_screen, 60)),
    "overview-history": (TOUR, 45, WATCHED, partial(overview_screen, 3)),
    "overview-history-many": (TOUR, 45, WATCHED, partial(overview_screen, 60)),
    "watch": (TOUR, 45, WATCHED, "W"),
    "watch-report": (TOUR, 45, partial(watch_is, evening.ended), "W"),
    "window-plan": (TOUR, 45, window_dialog),
    "outage": (TOUR, 45, outage_page),
    "window-running": (WINDOW, 22),
    "window-evicting": (WINDOW, 22, partial(window_is, night.evicting)),
    "window-holding": (WINDOW, 22, partial(window_is, night.holding)),
    "window-many-nodes": (WINDOW, 22, partial(window_is, partial(night.evicting, nodes=200, done=61))),
    "window-spreading": (WINDOW, 22, partial(window_is, night.spreading)),
    "window-stop": (WINDOW, 22, lambda app: stop_dialog()),
    "window-banner": (TOUR, 45, owner_is_dead),
    "window-status": (TOUR, 45, window_status),
    "window-options": (TOUR, 45, lambda app: options_form(WindowOptions(gates=("./no-alerts",)), "shop")),
    "window-unknown-outcome": (TOUR, 45, unknown_outcome),
    "overview-held-node": (TOUR, 45, held_overview),
    "window-report": (WINDOW, 10_000),
}


@cache
def recording(name):
    """Less its narration, which would take room from the panes."""
    whole = read_recording(FIXTURES / f"{name}.jsonl.gz")
    return replace(whole, events=[pair for pair in whole.events if not isinstance(pair[1], events.Narrated)])


@asynccontextmanager
async def showing(name, size, light=False):
    stored, second, *steps = PICTURES[name]
    engine = ReplayEngine(recording(stored))
    engine.paused = True
    engine.seek(engine.start + second)
    app = ReplayCockpit(engine, projector="P" in steps, light=light)
    if "narrated" in steps:
        engine.fold.apply(
            engine.now(), events.Narrated(Guide("The load is at 90%. How many replicas?", 2, 7, True))
        )
    if "500" in steps:
        app.held = crowded(engine.snapshot)
    async with running(app, size, notifications=False) as user:
        await user.sees("q quit", *(["Window"] if stored == WINDOW else ["paused", "HPA", "Probe"]))
        for step in steps:
            if callable(step):
                if dialog := step(app):
                    await app.push_screen(dialog)
            elif step not in ("500", "P", "narrated"):
                await user.presses(step)
        if name == "palette":
            await user.sees("Audit the workload")
        if name == "logs":
            await user.sees("request 79", "has ended")
        seen = []

        async def settled():
            app.paint()
            await user.pilot.pause()
            seen.append(user.screen)
            return seen[-3:] == [seen[-1]] * 3

        await until(settled)
        yield user
