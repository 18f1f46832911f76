import gzip
import io
import itertools
import json
import random
from html.parser import HTMLParser
from operator import methodcaller
from pathlib import Path
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

from cockpit.cli.recording import bundled_recording
from cockpit.engine import replay
from cockpit.engine.local import LocalEngine
from cockpit.engine.replay import ReplayEngine
from cockpit.journal import events
from cockpit.journal.codec import encode
from cockpit.journal.fold import Fold
from cockpit.journal.recording import Recorder, parse_recording, read_recording
from cockpit.model.action import Action, Verb
from cockpit.model.errors import BadInput
from cockpit.model.workload import Ref, Workload
from cockpit.present.report.files import ReportSubject, html, markdown
from cockpit.present.report.outline import answers
from cockpit.present.words.timeline import entry_text
from cockpit.system.tasks import background
from tests.support import cockpit, until

FIXTURE = Path(__file__).parent.parent / "fixtures" / "recording-format-1.jsonl.gz"


@pytest.fixture(scope="module")
def content():
    return gzip.decompress(FIXTURE.read_bytes())


def parsed(content, name):
    return parse_recording(io.BytesIO(content), name)


def test_a_format_1_recording_still_opens_whole(content):
    recording = parsed(content, "fixture")
    written = [json.loads(line) for line in content.splitlines()[1:]]
    again = [[at, json.loads(json.dumps(encode(event)))] for at, event in recording.events]
    for _, event in again:  # less what was filled in from its words
        event.pop("action", None)
        for filled in ("via", "route", "pod"):
            event.get("vantage", {}).pop(filled, None)
    assert again == written
    snapshot = recording.folded().snapshot()
    assert snapshot.traffic.tally.plain.lost > 0
    assert snapshot.traffic.node_tests[0].back
    assert snapshot.history.scalings


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.decode().encode("utf-16-be"),
        lambda data: data.decode().encode("utf-32"),
        lambda data: data.replace(b"\n", b"\n\n"),
    ],
)
def test_a_resaved_recording_reads_the_same(content, resave):
    assert parsed(resave(content), "a") == parsed(content, "a")


def test_a_cut_file_plays_to_its_last_whole_line(content):
    cut = content[: content.index(b"\n", len(content) // 2) - 9]
    recording = parsed(cut, "cut")
    assert recording.cut_off
    assert len(recording.events) == cut.count(b"\n") - 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: [lines[0].replace(b'"format":1', b'"format":7'), *lines[1:]], "recording format 7"),
        (lambda lines: lines[1:], "not a cockpit recording"),
        (lambda lines: [], "not a cockpit recording"),
        (lambda lines: lines[:1], "no events"),
        (lambda lines: [*lines[:4], b'[1,{"is":"Noted","text":5}]', *lines[4:]], "line 5"),
    ],
)
def test_a_bad_file_is_refused_by_name(content, damage, message):
    with pytest.raises(BadInput, match=message):
        parsed(b"\n".join(damage(content.splitlines())), "bad")


def test_seeking_anywhere_gives_what_playing_there_gives(content):
    recording = parsed(content, "fixture")
    engine, chance = ReplayEngine(recording), random.Random(1)
    moments = chance.sample([at for at, _ in recording.events], 12)
    fold, played = Fold(), {}
    for at, event in recording.events:
        fold.apply(at, event)
        if at in moments:
            played[at] = fold.snapshot()
    for at in moments:
        engine.seek(at)
        assert engine.snapshot == played[at]


async def test_seeks_and_jumps_in_parts_arrive_where_whole_ones_do(content, monkeypatch):
    recording = parsed(content, "fixture")
    whole, parted = ReplayEngine(recording), ReplayEngine(recording)
    parted.paused = True
    # Each look at the clock takes 5 ms, so no part folds more than a few events.
    ticks = itertools.count(step=0.005)
    slow, stopped = SimpleNamespace(monotonic=lambda: next(ticks)), SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(replay, "_BREATH", 0)
    monkeypatch.setattr(replay, "_FRAME", 0.001)
    moves = [methodcaller("skip", seconds) for seconds in (1e10, -30, -1e10)]
    in_parts = []
    async with background() as tasks:
        tasks.start(parted.play())
        for move in [*moves, *[methodcaller("jump_to_next_event")] * 6]:
            monkeypatch.setattr(replay, "time", stopped)
            move(whole)
            monkeypatch.setattr(replay, "time", slow)
            move(parted)
            in_parts.append(parted.seeking)
            await until(lambda: not parted.seeking)
            assert (parted.now(), parted.snapshot) == (whole.now(), whole.snapshot)
    assert in_parts[0]
    assert any(in_parts[len(moves) :])


async def test_a_paused_replay_prepares_its_seeks_and_stays_where_it_is():
    engine = ReplayEngine(bundled_recording())
    engine.paused, first = True, engine.snapshot
    assert not engine.prepared
    async with background() as tasks:
        tasks.start(engine.play())
        await until(lambda: engine.prepared)
    assert (engine.now(), engine.snapshot) == (engine.start, first)
    engine.seek(engine.end)
    assert engine.snapshot == engine.recording.folded().snapshot()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
async def test_a_full_disk_stops_the_recording_and_not_the_engine(tmp_path):
    with Recorder(tmp_path / "r.jsonl") as recorder:
        engine = LocalEngine(recorder)
        engine.emit(events.Noted("kept"))
        recorder._file.close()
        recorder._file = open("/dev/full", "w", buffering=1)  # noqa: SIM115
        engine.emit(events.Noted("one"))
        engine.emit(events.Noted("two"))
    told = [entry_text(entry) for entry in engine.snapshot.history.timeline]
    assert (told[:2], told[3:]) == (["kept", "one"], ["two"])
    assert "No space left" in told[2]
    assert [event for _, event in read_recording(tmp_path / "r.jsonl").events] == [events.Noted("kept")]


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_cluster_text_stays_text_in_reports():
    hostile = "<script>x</script> ![i](http://e/x) | **b** `c` &amp; www.e.com _u_ ~~s~~"
    fold = Fold()
    fold.apply(1, events.Opened(hostile, Ref("Deployment", "shop", "web")))
    fold.apply(2, events.WriteBegan(f"set image {hostile}", hostile, action=Action(Verb.SET_IMAGE)))
    fold.apply(3, events.WriteEnded(f"set image {hostile}", hostile, True))
    subject = ReportSubject.of(fold)
    for page in (Page(html(subject)), Page(MarkdownIt("gfm-like").render(markdown(subject)))):
        assert page.text.count(hostile) == 5
        assert not page.tags & {"script", "img", "a", "strong", "code", "em", "s"}


@pytest.mark.parametrize(
    ("changes", "opening"), [(499, "It had at most 9 replicas."), (600, "Only the latest 500 changes")]
)
def test_a_report_says_when_early_changes_of_count_are_left_out(changes, opening):
    fold = Fold()
    fold.apply(0, events.Opened("lab", Ref("Deployment", "shop", "web")))
    for at in range(changes + 1):
        web = Workload("Deployment", "web", "shop", replicas=1 + at % 2 if at else 9)
        fold.apply(at, events.Changed("workload", web))
    assert answers(fold.snapshot())["replicas"][0].startswith(opening)


async def test_the_report_leads_with_the_three_answers():
    text = (await cockpit("report", FIXTURE)).out
    questions = [line for line in text.splitlines() if line.startswith("## ")][:3]
    assert ["replicas" in questions[0], "update" in questions[1], "node" in questions[2]] == [True] * 3
    assert "by the HPA" in text
    assert "requests went to dead Pods for" in text
    assert (await cockpit("report", FIXTURE, "-o", "html")).out.count("<svg") == 4
    assert (await cockpit("report", "absent.jsonl")).code == 2
