"""`cockpit simulate` with no cluster."""

from importlib.resources import files
from pathlib import Path

import pytest

from cockpit.journal.events import Measured
from cockpit.journal.recording import read_recording
from tests.support import cockpit

TRACE = ("--trace", str(files("scenarios") / "traces" / "newsletter.csv"))
RECORDING = Path(str(files("scenarios") / "recordings" / "tour.jsonl.gz"))


async def test_the_figures_follow_from_the_points():
    ran = await cockpit("simulate", *TRACE, "--per-pod", "50", "--target", "90", "--tune", "-o", "json")
    found = ran.json
    held = list(zip(found["points"], [point["time"] for point in found["points"][1:]], strict=False))
    assert sum(p["replicas"] * (end - p["time"]) for p, end in held) == pytest.approx(
        found["replica_hours"] * 3600, abs=0.01
    )
    assert (
        sum(end - p["time"] for p, end in held if p["load"] > 50 * p["ready"])
        == found["overloaded_seconds"]
        > 0
    )
    (today,) = (candidate for candidate in found["candidates"] if candidate["today"])
    assert all(
        today[key] == found[key]
        for key in ("target", "min", "replica_hours", "overloaded_seconds", "rescales")
    )
    assert ran.code == 0 and "kubectl patch hpa" in found["patch"]


@pytest.mark.parametrize("goal", [(), ("--max-overload", "0")])
async def test_a_pick_that_fails_its_check_gets_no_patch(tmp_path, goal):
    file = tmp_path / "calm, then rough.csv"
    file.write_text("0,500\n8000,900\n9000,500\n10000,500\n")
    words = ("simulate", "--trace", file, "--per-pod", "50", "--target", "50", "--tune", *goal)
    found = (await cockpit(*words, "-o", "json")).json
    assert (found["pick_holds"], found["patch"]) == (False, None)
    for form in ("text", "html"):
        told = (await cockpit(*words, "-o", form)).out
        assert "No patch is offered" in told and "kubectl" not in told
        assert "longer than the goal allows" in told


async def test_text_and_page_tell_of_gaps_and_keep_a_name_as_text(tmp_path):
    file = tmp_path / "<b>[red].csv"
    file.write_text("0,10\n60,\n120,900\n600,10\n")
    text, page = [
        (await cockpit("simulate", "--trace", file, "--per-pod", "50", "--tune", *how)).out
        for how in ([], ["-o", "html"])
    ]
    for told in (text, page):
        assert (
            "1 gap, 60 s in all" in told
            and "in proportion to its load" in told
            and "is overloaded for" in told
        )
    assert "&lt;b&gt;[red].csv" in page and "<b>" not in page and page.count("<svg") == 2


async def test_a_recording_gives_its_load_its_request_and_its_hpa():
    found = (await cockpit("simulate", "--trace", RECORDING, "-o", "json")).json
    readings = [
        r for _, e in read_recording(RECORDING).events if isinstance(e, Measured) for r in e.readings.values()
    ]
    peak = max(sum(sample.value for sample in reading.samples.values()) for reading in readings) / 1000
    assert max(point["load"] for point in found["points"]) == peak
    assert (found["target"], found["min"], found["max"], found["per_pod"]) == (50, 2, 6, 0.05)
    assert found["rescales"] > 0


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--per-pod", "5"), "--trace FILE"),
        (TRACE, "--per-pod"),
        ((*TRACE, "--per-pod", "0"), "above zero"),
        ((*TRACE, "--per-pod", "5", "--min", "5", "--max", "2"), "min (5) is above max (2)"),
        ((*TRACE, "--per-pod", "5", "--target", "0"), "above zero"),
        ((*TRACE, "--per-pod", "5", "--max-overload", "1"), "no effect without --tune"),
        (("--trace", "absent.csv", "--per-pod", "5"), "cannot read absent.csv"),
        (("--prometheus", "ftp://x", "--query", "up", "--per-pod", "5"), "like http://localhost:9090"),
    ],
)
async def test_bad_input_names_its_cause(words, said):
    ran = await cockpit("simulate", *words)
    assert ran.code == 2 and said in ran.err
