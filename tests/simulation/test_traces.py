"""Traces as people save them."""

import pytest

from cockpit.decode.trace.table import Hints
from cockpit.model.errors import BadInput
from cockpit.model.trace import Gap
from cockpit.sources.trace_file import read_csv_trace

CLEAN = "time,load\n2025-03-13T23:50:00Z,10\n2025-03-13T23:55:00Z,1200.5\n2025-03-14T00:00:00Z,30\n"
TIMES, LOADS = ("2025-03-13 23:50:00", "2025-03-13 23:55:00", "2025-03-14 00:00:00"), ("10", "1200.5", "30")


def table(times=TIMES, loads=LOADS, separator=",", above=""):
    return above + "".join(f"{at}{separator}{load}\n" for at, load in zip(times, loads, strict=True))


SAVED = {
    "clean": CLEAN,
    "no header": table(),
    "newest first": table(TIMES[::-1], LOADS[::-1]),
    "Grafana for Excel": table(
        loads=("10 req/s", "1.2005K req/s", "30 req/s"), above='sep=,\n"Time","web"\n'
    ),
    "Grafana, raw": table(
        ("1741909800000", "1741910100000", "1741910400000"), above='"Time","sum(rate(x[1m]))"\n'
    ),
    "CloudWatch": table(
        [at.replace("-", "/") for at in TIMES],
        above="Id,m1\nStatusCode,Complete\nMessages,\nFull label,AWS/ELB RequestCount\nLabel,RequestCount\n",
    ),
    "a title": table(above="Requests, March 2025\n\nWhen,Requests\n"),
    "a German sheet": table(
        ("13.03.2025 23:50", "13.03.2025 23:55", "14.03.2025 00:00"), ("10", "1.200,5", "30"), ";"
    ),
    "an American sheet": table(
        ("3/13/25 11:50 PM", "3/13/25 11:55 PM", "3/14/25 12:00 AM"), ("10", '"1,200.5"', "30")
    ),
    "words for months": table(
        ("13 Mar 2025 23:50", "13 Mar 2025 23:55", "14 Mar 2025 00:00"), separator="\t"
    ),
    "date and time apart": table([at.replace(" ", ",") for at in TIMES], above="Date,Time,Load\n"),
    "Unix seconds": table(("1741909800", "1741910100", "1741910400"), separator=" "),
    "zones": table(("2025-03-14T00:50+01:00", "2025-03-13T18:55-05:00", "2025-03-14T00:00Z")),
    "load first": table(LOADS, TIMES, above="load,time\n"),
    "a data frame": table([f"{n},{at}" for n, at in enumerate(TIMES)], above=",time,load\n"),
    "a total": CLEAN + "Total,1240.5\n",
    "twice": CLEAN + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Latin-1": CLEAN.replace("load", "requêtes").encode("latin-1"),
    "old Mac": CLEAN.replace("\n", "\r"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **hints):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_csv_trace(tmp_path / "t.csv", "t.csv", Hints(**hints))

    return read


@pytest.mark.parametrize("name", SAVED)
def test_each_reads_like_the_clean_file(read, name):
    trace = read(SAVED[name])
    assert (trace.times, trace.began, trace.gaps) == ((0, 300, 600), 1741909800, ())
    assert trace.loads == pytest.approx((10, 1200.5, 30))


@pytest.mark.parametrize(
    ("content", "said", "hints", "last"),
    [
        ("01/02/2025,1\n02/02/2025,2\n", "--dates dmy or --dates mdy", {"dates": "mdy"}, (31 * 86400, 2)),
        ("0;1\n60;1,200\n", "--decimal point or --decimal comma", {"decimal": "comma"}, (60, 1.2)),
        ("0;1\n1.080;2\n", "--decimal point or --decimal comma", {"decimal": "comma"}, (1080, 2)),
        ("t,a,b\n0,1,2\n60,3,4\n", '"a" and "b" all hold numbers', {"columns": ("all",)}, (60, 7)),
        ("t,a,b\n0,1,2\n60,3,4\n", "--column NAME", {"columns": ("B",)}, (60, 4)),
    ],
)
def test_an_ambiguity_is_named_and_a_flag_settles_it(read, content, said, hints, last):
    with pytest.raises(BadInput, match=said):
        read(content)
    trace = read(content, **hints)
    assert (trace.times[-1], trace.loads[-1]) == last


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "no row has a time and a load"),
        ("time,load\n0,1\n", "two times at least"),
        (CLEAN.replace("30\n", "-30\n"), 'line 4: "-30" is negative'),
        (CLEAN.replace("1200.5", "12oo.5"), 'line 3: "12oo.5" is not a number'),
        (CLEAN.replace("1200.5", "1,200"), "line 3: .* needs quotes"),
        (CLEAN.replace("03-14", "13-14"), "line 4: .* is not a time"),
        (CLEAN.replace("23:55", "23:50"), "line 3: .* also on line 2"),
        ("time,pod,load\n0,a,5\n0,b,5\n60,a,5\n60,b,5\n", 'line 4: "a" and "b" are separate series'),
        ("time,pod,load\n0,a,5\n1,b,7\n60,a,5\n61,b,7\n", 'line 4: "a" and "b" are separate series'),
        ("0,a,5\n60,a,5\n0,b,5\n60,b,5\n", "line 3: .* also on line 1, so .* several series"),
        ("0,5\n0,5\n60,7\n60,7\n", "line 2: .* also on line 1, so .* several series"),
        ("month,load\n1,5\n2,7\n", 'line 1: "month" is a unit of uneven length'),
        (CLEAN.replace("2025-03-14", "2035-03-14"), "the limit is 800 days"),
        (b"PK\x03\x04" + bytes(range(256)) * 9, "save it as CSV"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(read, content, said):
    with pytest.raises(BadInput, match=said):
        read(content)


@pytest.mark.parametrize(
    ("content", "times"),
    [
        ("minute,load\n0,5\n2,7\n", (0, 120)),
        ("Time (min),load\n0,5\n2,7\n", (0, 120)),
        ("minute_of_day,load\n0,5\n2,7\n", (0, 120)),
        ("elapsedHours,load\n0,5\n0.5,7\n", (0, 1800)),
        ("t/h,load\n0,5\n2,7\n", (0, 7200)),
        ("day,load\n1,5\n3,7\n", (0, 172800)),
        ("time_ms,load\n0,5\n2000,7\n", (0, 2)),
        ("time_ms,load\n0,5\n200000000,7\n", (0, 200000)),
        ("time_ms,load\n1741909800000,5\n1741909802000,7\n", (0, 2)),
        ("minute,load\n1741909800,5\n1741909920,7\n", (0, 120)),
        ("requests per second,minute\n5,0\n7,2\n", (0, 120)),
        ("req/min,min\n5,0\n7,2\n", (0, 120)),
        ("minute,load\n-,req/s\n0,5\n2,7\n", (0, 120)),
        ("load,minute\nreq/s,\n5,0\n7,2\n", (0, 120)),
        ("time,load\nmin,req/s\n0,5\n2,7\n", (0, 120)),
        ("Period in minutes,5\ntick,load\n0,5\n2,7\n", (0, 2)),
        ('seconds,load\n0,5\n"1,080",7\n', (0, 1080)),
        ("seconds;load\n0;5\n1 080;7\n", (0, 1080)),
        ("seconds;load\n0,5;5\n1.080,5;7\n", (0, 1080)),
        ("time,requests per minute\n0,5\n2,7\n", (0, 2)),
    ],
)
def test_the_heading_gives_the_unit_of_the_times(read, content, times):
    trace = read(content)
    assert (trace.times, trace.loads) == (times, (5, 7))


@pytest.mark.parametrize("time", ["NaN", "", "#DIV/0!", "about 0"])
def test_a_first_row_with_a_damaged_time_is_no_heading(read, time):
    trace = read(f"load,minute\n3,{time}\n5,1\n7,2\n")
    assert (trace.times, trace.loads, trace.skipped_lines) == ((0, 60), (5, 7), (2,))


def test_exports_that_overlap_are_joined_and_told_of(read):
    trace = read("0,5\n60,7\n60,7\n120,9\n")
    assert (trace.loads, trace.repeated_lines) == ((5, 7, 9), (3,))


def test_a_pod_that_replaces_another_is_the_same_series(read):
    assert read("time,pod,load\n0,a,5\n60,a,7\n120,b,9\n").loads == (5, 7, 9)


def test_missing_rows_and_empty_cells_are_gaps(read):
    rows = [f"{60 * n},{'' if n == 3 else 5}\n" for n in range(20) if n not in (10, 11)]
    assert read("".join(rows)).gaps == (Gap(180, 240), Gap(600, 720))


def test_empty_cells_at_the_ends_are_told_of(read):
    trace = read("2025\ntime,load\n0,\n60,5\n120,5\n150,NaN\n")
    assert (trace.seconds, trace.empty_ends) == (60, 90)


def test_a_row_only_where_the_load_changes_leaves_no_gap(read):
    assert read("0,1\n60,5\n120,9\n3600,1\n").gaps == ()
