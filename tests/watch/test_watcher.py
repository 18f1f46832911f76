"""What a watch makes of a cluster's changes, with no server."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from cockpit.analysis.watch.outcome import verdict
from cockpit.journal.codec import decoder, encode
from cockpit.journal.events import Event
from cockpit.journal.fold import Fold
from cockpit.journal.recording import read_recording
from cockpit.journal.watch.watcher import Watcher
from cockpit.model.cluster import Unread
from cockpit.model.pod import Container, PodSpec
from cockpit.model.probing import Counts
from cockpit.model.selector import Selector
from cockpit.model.watch import MOST_KEPT, BlindSpell, Watch, WatchEnding, WatchScope
from cockpit.model.window import ServiceLoss
from cockpit.model.workload import Writer
from cockpit.present.report.files import FORMATS, ReportSubject
from cockpit.present.report.watch_document import watch_document
from cockpit.present.watch import watch_lines
from cockpit.present.words.watch import headline, incident_text
from tests.analysis.build import cluster, node, spec
from tests.window.test_harm import service, with_roles
from tests.window.test_plan import deployment, stateful_set

START = 1000
NODES = (node("a"), node("b"))


def settled(workload, *pods):
    counts = dict.fromkeys(("existing", "updated", "ready", "available"), workload.replicas)
    return [replace(workload, **counts), *pods]


class Story:
    """Plays changes to a Watcher, and folds what it tells as a replay would."""

    def __init__(self, *records, scope=None):
        self.fold, self.now = Fold(), START
        self._records = {(type(each), each.name): each for each in (*NODES, *records)}
        watch = Watch("id", "lab", START, scope or WatchScope())
        self.watcher = Watcher(watch, self.cluster, self._record, 0)

    def _record(self, event):
        self.fold.apply(self.now, decoder(Event)(json.loads(json.dumps(encode(event)))))

    def at(self, second, *changed, gone=()):
        self.now = START + second
        for each in changed:
            self._records[type(each), each.name] = each
            self.watcher.see(each, False, self.now)
        for each in gone:
            del self._records[type(each), each.name]
            self.watcher.see(each, True, self.now)
        self.watcher.look(self.cluster, self.now, 0)
        assert self.fold.snapshot().watch == self.watch

    @property
    def cluster(self):
        return cluster(*self._records.values())

    @property
    def watch(self):
        return self.watcher.watch

    @property
    def harms(self):
        return [incident_text(each) for each in self.watch.incidents]

    @property
    def awaited(self):
        return [ref.name for ref in self.watcher.awaited(self.now, 0)]

    def screen(self, width=200, height=40):
        return [row.plain for row in watch_lines(self.watch, self.now, width, height, {})]


def evicted(pod):
    return replace(pod, evicted=True, deletion=START + 60)


def with_image(workload, image, writer="helm"):
    template = replace(workload.template, spec=PodSpec((Container("app", image),)), digest=image)
    return replace(workload, template=template, template_writers=(Writer(writer, START),), updated=0)


def test_an_outage_is_timed_and_put_down_to_the_drain_and_stays_in_the_report():
    workload, pod = settled(*stateful_set("a"))
    story = Story(workload, pod)
    story.at(1, node("a", cordoned=True, cordoned_by="kured"))
    story.at(2, evicted(pod))
    story.at(10)
    assert "✗ StatefulSet shop/db has no Ready Pod, for 8 s now" in story.screen()
    story.at(24, replace(pod, uid="new", node="b"))
    story.at(31, node("a"))
    drain = "a drain began on Node a, which kured had cordoned"
    assert story.harms == [f"StatefulSet shop/db had no Ready Pod for 22 s, after {drain}"]
    found = watch_document(story.watch, story.now)
    assert (found["ok"], found["verdict"]) == (False, "harm")
    assert [(each["name"], each["fewest_ready"], each["down_seconds"]) for each in found["workloads"]] == [
        ("db", 0, 22)
    ]
    assert [(each["name"], each["out_seconds"], each["writer"]) for each in found["nodes"]] == [
        ("a", 30, "kured")
    ]
    assert "Nothing is changing or in trouble, among 1 workload." in story.screen()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda w, p: [with_image(w, "v2"), replace(p, deletion=1)], "changed from demo to v2 by helm"),
        (lambda w, p: [replace(p, deletion=1), with_image(w, "v2")], "changed from demo to v2 by helm"),
        (lambda w, p: [replace(p, deletion=1)], "Pod shop/web-0 was deleted"),
        (lambda w, p: [evicted(p)], "Pod shop/web-0 was evicted from a"),
        (lambda w, p: [replace(p, readiness="False")], "Pod shop/web-0 stopped being Ready"),
        (
            lambda w, p: [with_image(w, "v2"), replace(p, readiness="False")],
            "Pod shop/web-0 stopped being Ready",
        ),
        (lambda w, p: [node("a", readiness="Unknown")], "Node a stopped being Ready"),
    ],
)
def test_each_harm_names_the_change_that_it_followed(change, cause):
    workload, pod = settled(*deployment("a"))
    story = Story(workload, pod)
    story.at(1, *change(workload, pod))
    story.at(3)
    (harm,) = story.harms
    assert harm.startswith("Deployment shop/web has no Ready Pod, after ") and harm.endswith(cause)


def test_a_selector_that_leaves_a_service_empty_is_harm_though_every_pod_is_ready():
    story = Story(*settled(*deployment("a")), service("web", app="web"))
    story.at(1, service("web", app="wbe"))
    story.at(3)
    assert story.harms == [
        "Service shop/web has no endpoint, after the selector of Service shop/web was changed to app=wbe"
    ]


def test_scaling_to_zero_and_deleting_are_no_harm():
    (web, web_pod), (db, db_pod) = settled(*deployment("a")), settled(*stateful_set("a"))
    story = Story(web, web_pod, db, db_pod)
    story.at(1, gone=[web_pod, db_pod])
    story.at(1.5, settled(replace(web, replicas=0))[0], gone=[db])
    story.at(9)
    assert (story.harms, verdict(story.watch), story.awaited) == ([], "ok", [])


@pytest.mark.parametrize(("stops_early", "seconds"), [(False, 16), (True, 18)])
def test_a_majority_is_lost_when_the_members_prestop_hooks_have_ended(stops_early, seconds):
    workload, *pods = settled(*stateful_set("a", "a", "b"))
    hooked = PodSpec((Container("app", pre_stop_seconds=3),))
    pods = [replace(pod, spec=hooked) for pod in pods]
    story = Story(workload, *pods)
    story.at(1, *map(evicted, pods[:2]))
    story.at(2, *(replace(evicted(pod), readiness="False") for pod in pods[:2] if stops_early))
    story.at(10)
    story.at(20, replace(pods[0], uid="new"))
    (incident,) = story.watch.incidents
    assert (incident.kind, incident.ended - incident.began) == ("majority-lost", seconds)
    assert story.watch.workloads[0].minority_seconds == seconds


def test_a_failover_is_waited_for_and_counted():
    workload, first, second, primary = with_roles("a", "b")
    story = Story(*settled(workload, first, second), primary)
    story.at(0.5)
    story.at(1, replace(first, labels=second.labels))
    story.at(3)
    assert story.awaited == ["db"]
    story.at(5, replace(second, labels=first.labels))
    (found,) = watch_document(story.watch, story.now)["services"]
    assert (found["down_seconds"], found["failovers"], story.awaited) == (4, 1, [])


def test_a_broken_release_is_stuck_though_the_old_pod_still_serves():
    workload, pod = settled(*deployment("a"))
    story = Story(workload, pod)
    broken = replace(
        pod, name="new", uid="new", readiness="False", status="ImagePullBackOff", message="not found"
    )
    story.at(1, replace(with_image(workload, "nope"), existing=2, updated=1), broken)
    assert story.awaited == ["web"]
    story.at(12)
    assert (story.awaited, verdict(story.watch)) == ([], "stuck")
    assert headline(story.watch) == "Deployment shop/web is stuck: its image cannot be pulled."
    assert "    Pod new: not found" in story.screen()


def test_what_was_broken_before_is_shown_but_is_neither_waited_for_nor_held_against_the_change():
    workload, pod = deployment("a", ready=0, existing=1, updated=1)
    story = Story(workload, replace(pod, readiness="False", status="CrashLoopBackOff"))
    story.at(5)
    assert (story.awaited, verdict(story.watch)) == ([], "ok")
    assert any("a container keeps crashing" in row for row in story.screen())
    story.at(6, with_image(workload, "no-better"))
    assert verdict(story.watch) == "stuck"


def test_a_second_try_of_a_stuck_release_changes_nothing_and_is_still_stuck():
    workload, pod = settled(*deployment("a"))
    broken = replace(pod, name="new", uid="new", readiness="False", status="ImagePullBackOff")
    story = Story(replace(workload, existing=2, updated=1), pod, broken)
    story.watcher.tell(has_command=True, command_ended=START, exit_code=0, ending=WatchEnding.SETTLED)
    assert verdict(story.watch) == "stuck"
    story.at(1, node("b", cordoned=True))
    assert verdict(story.watch) == "ok"


@pytest.mark.parametrize("by_name", [True, False])
def test_only_what_the_scope_covers_counts(by_name):
    (web, web_pod), (db, db_pod) = settled(*deployment("a")), settled(*stateful_set("a"))
    scope = WatchScope("shop", (web.ref,)) if by_name else WatchScope("shop", (), Selector.of({"app": "web"}))
    story = Story(web, web_pod, db, db_pod, service("web", app="web"), service("db", app="db"), scope=scope)
    story.at(1, with_image(db, "v2"), gone=[db_pod])
    story.at(5)
    assert (verdict(story.watch), story.watch.changes, story.awaited) == ("ok", (), [])
    assert [each.workload.name for each in (*story.watch.workloads, *story.watch.services)] == ["web", "web"]


@pytest.mark.parametrize(
    "doubt",
    [
        {"blind_spells": (BlindSpell(START, "no answer", START + 1),)},
        {"unread": (Unread("services", "shop"),)},
        {"losses": (ServiceLoss("shop/svc/web"),)},
        {"losses": (ServiceLoss("shop/svc/web", Counts({"ok": 60}), uncounted=40),)},
        {"has_command": True, "ending": WatchEnding.INTERRUPTED},
        {"has_command": True, "exit_code": 0, "ending": WatchEnding.TIMED_OUT},
    ],
)
def test_what_was_not_seen_is_never_fine(doubt):
    story = Story(*settled(*deployment("a")))
    story.watcher.tell(**{"ending": WatchEnding.TIME_IS_UP, **doubt})
    assert not watch_document(story.watch, story.now)["ok"]
    assert headline(story.watch).startswith("Whether harm was done is unknown: ")


def test_a_long_watch_keeps_a_bounded_history_and_its_totals():
    workload, pod = settled(*deployment("a"))
    story = Story(workload, pod)
    for second in range(MOST_KEPT + 50):
        story.watcher.see(replace(pod, readiness="False"), False, START + second)
        story.watcher.see(pod, False, START + second + 0.5)
    story.at(2000)
    assert len(story.watch.incidents) == MOST_KEPT
    assert story.watch.workloads[0].down_seconds == (MOST_KEPT + 50) / 2
    screen = story.screen(80, 22)
    assert len(screen) <= 22 and max(map(len, screen)) <= 80


def test_a_writers_name_stays_text_in_every_report():
    workload, pod = settled(*deployment("a", template=spec()))
    story = Story(workload, pod)
    story.at(1, with_image(workload, "{0}", writer="<script>|x"))
    subject = ReportSubject.of(story.fold)
    assert "&lt;script&gt;" in FORMATS["html"](subject) and "&lt;script&gt;\\|x" in FORMATS["md"](subject)
    assert json.loads(FORMATS["json"](subject))["watch"]["changes"][0]["writer"] == "<script>|x"


def test_a_stored_watch_of_a_drain_loop_over_real_databases_opens_whole():
    recording = read_recording(Path(__file__).parents[1] / "fixtures/recording-format-1-watch.jsonl.gz")
    found = json.loads(FORMATS["json"](ReportSubject.of(recording.folded())))["watch"]
    minorities = [round(each["seconds"]) for each in found["harms"] if each["harm"] == "majority-lost"]
    assert (found["verdict"], minorities, len(found["unseen"])) == ("harm", [20, 20], 2)
    assert (found["services"][0]["service"], found["services"][0]["lost"]) == ("shop/svc/web", 9)
    assert [each["rebooted"] for each in found["nodes"]] == [True, True]
