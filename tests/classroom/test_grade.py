"""Result files, and the table that `cockpit grade` makes of them."""

import csv
import io
import json
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from cockpit.cli.main import execute
from cockpit.drill.results import place_for, read_result, save_result, student_name
from cockpit.model.errors import BadInput

FIXTURE = Path(__file__).parents[1] / "fixtures" / "result-format-1.json"
TEXT = FIXTURE.read_text()
UNSOLVED = read_result(FIXTURE).result
SOLVED = replace(UNSOLVED, goals=tuple(replace(goal, met=True) for goal in UNSOLVED.goals))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hand_in(name, student, result=SOLVED, **changes):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    save_result(Path(name), student, replace(result, **changes))


@pytest.fixture
def grade(capsys):
    def graded(*words, output="json"):
        assert execute(["grade", *map(str, words), "-o", output]) == 0
        printed = capsys.readouterr()
        assert "self-reported" in printed.out
        return json.loads(printed.out) if output == "json" else printed

    return graded


def test_format_1_is_read(grade):
    [item] = grade(FIXTURE)["items"]
    wanted = {"student": "Zoë Müller", "exercise": "03-blocked-drain", "solved": False, "goals_met": 2}
    wanted |= {
        "goals": 3,
        "tries": 1,
        "hints": 1,
        "solution_seen": False,
        "checked_at": "2026-12-31T14:20:57Z",
    }
    assert wanted.items() <= item.items()


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n ", "\n\u00a0").replace("so it allows", "so it\nallows").encode(),
    ],
    ids=["notepad", "powershell", "pasted-from-mail"],
)
def test_it_is_read_as_mail_and_windows_save_it(content):
    Path("result (1).json.txt").write_bytes(content)
    found = read_result(Path("result (1).json.txt"))
    assert (found.student, found.result) == ("Zoë Müller", UNSOLVED)


@pytest.mark.parametrize("one_login", [False, True])
def test_thirty_files_of_one_name_in_thirty_folders_are_thirty_students(grade, one_login):
    for number in range(30):
        student = "ubuntu" if one_login else f"student{number:02}"
        hand_in(f"class/{number:02}/result.json", student, UNSOLVED if number else SOLVED, started=number)
    found = grade("class", "class/07/result.json")
    assert [(item["solved"], item["results"]) for item in found["items"]] == [(True, 1), *[(False, 1)] * 29]
    text = grade("class", output="text").out
    assert "03-blocked-drain: 1 of 30 solved it." in text and "class/29/result.json" in text
    assert ("each folder has a row" in text) == one_login


def test_the_first_success_counts_and_otherwise_the_best_try(grade):
    hand_in("monday/ada.json", "Adá", UNSOLVED, checked_at=1)
    hand_in("tuesday/ada.json", "ada\u0301", checked_at=2, hints=2)
    hand_in("tuesday/ada (1).json", "Adá", checked_at=3, solution_seen=True)
    hand_in("tuesday/ada (2).json", "Adá", UNSOLVED, checked_at=4)
    hand_in("tuesday/ada-other.json", "Adá", UNSOLVED, exercise="05-prestop")
    hand_in("bob.json", "Bob", UNSOLVED, checked_at=1, digest="edited")
    hand_in("bob-later.json", "Bob", UNSOLVED, checked_at=2, started=5, goals=UNSOLVED.goals[1:])
    found = grade(".")
    columns = ("file", "solved", "results", "hints", "solution_seen")
    assert [tuple(map(item.get, columns)) for item in found["items"]] == [
        ("tuesday/ada.json", True, 4, 2, False),
        ("tuesday/ada-other.json", False, 1, 1, False),
        ("bob.json", False, 2, 1, False),
    ]
    assert "Bob has results from 2 separate starts" in found["notes"][0]
    assert "Bob had another version of the exercise's file" in found["notes"][1]


BAD = {
    "empty.json": ("", "it is empty"),
    "cut.json": (TEXT[:200], "damaged"),
    "essay.docx": ("PK\x03\x04\x00", "not a result file"),
    "list.json": ("[1]", "not a result file"),
    "deep.json": ("[" * 100_000, "not a result file"),
    "large.json": (TEXT + " " * 2**20, "limit of 1 MiB"),
    "all.zip": ("PK", "unpack it first"),
    "later.json": (TEXT.replace('"format": 1', '"format": 2'), "needs a later cockpit"),
    "printed.json": ('{"solved": true, "goals": []}', "not from `check --save`"),
    "edited.json": (TEXT.replace('"solved": false', '"solved": true'), "does not agree with its goals"),
    "worded.json": (TEXT.replace('"met": false', '"met": "false"'), "wrong type"),
    "nameless.json": (re.sub(r'"student": ".*"', '"student": " "', TEXT), "empty"),
    "endless.json": (re.sub(r'"checked_at": .*', '"checked_at": 1e14', TEXT), "damaged"),
    "huge.json": (TEXT.replace('"tries": 1', f'"tries": {"9" * 400}'), "damaged"),
}


@pytest.mark.parametrize("output", ["text", "json", "csv", "html"])
def test_a_bad_file_is_named_and_the_rest_are_graded(grade, output):
    hand_in("ada.json", "Ada")
    for name, (content, _) in BAD.items():
        Path(name).write_text(content)
    os.mkfifo("pipe")
    os.symlink(".", "loop")
    os.symlink("nowhere", "dangling")
    reasons = {name: why for name, (_, why) in BAD.items()}
    reasons |= {"pipe": "not a plain file", "loop": "linked folder", "dangling": "cannot read it"}
    found = grade(".", output=output)
    if output == "json":
        assert [item["student"] for item in found["items"]] == ["Ada"]
        told = "\n".join(f"{each['file']} was not graded: {each['why']}" for each in found["ungraded"])
    else:
        assert "Ada" in found.out
        told = found.err if output == "csv" else found.out
    for name, why in reasons.items():
        assert re.search(f"{name} was not graded: [^<\n]*{why}", told), name


def test_with_nothing_to_grade_it_says_why(capsys):
    Path("notes.txt").write_text("hello")
    assert execute(["grade", "."]) == execute(["grade", "absent"]) == 2
    told = capsys.readouterr().err
    assert "notes.txt was not graded" in told and "no file or folder absent" in told


def test_what_students_wrote_stays_text(grade):
    names = [
        "=1+1",
        "+1",
        "-1",
        "@SUM(A1)",
        "\t=1",
        "a;=1",
        'b,"c"\r\nd',
        "<script>é",
        "[red]e\x1b[2J\u202e\ud800",
    ]
    for number, name in enumerate(names):
        hand_in(f"={number}\x1b<i>.json", name, exercise="=<b>\x9b")
    Path("<u>\x1b]0;x\x07").write_text("no result")
    printed = {output: grade(".", output=output) for output in ("text", "csv", "html")}
    for each in printed.values():
        assert not re.search("[\x1b\x07\x9b\u202e]", each.out + each.err)
    assert "[red]e" in printed["text"].out
    assert "&lt;script&gt;é" in printed["html"].out and not re.search("<(script|i|b|u)>", printed["html"].out)
    assert printed["csv"].out.startswith("\ufeffstudent,exercise,solved,")
    for delimiter in ",;":
        rows = list(csv.reader(io.StringIO(printed["csv"].out), delimiter=delimiter))
        assert len(rows) == len(names) + 1
        assert not any(cell.strip().startswith(tuple("=+-@")) for row in rows for cell in row)


def test_saving_replaces_only_the_students_own_result_of_that_exercise(monkeypatch):
    monkeypatch.setenv("LOGNAME", "ada")
    assert student_name(None) == "ada"
    assert place_for(".", "../Ada L.", "05-prestop") == Path("_Ada_L_-05-prestop.json")
    hand_in("ada.json", "Ada")
    Path("web.yaml").write_text("kind: Deployment")
    assert place_for("ada.json", "ada", SOLVED.exercise) == Path("ada.json")
    for given, student, exercise, why in [
        ("ada.json", "Bob", SOLVED.exercise, "holds the result of Ada"),
        ("ada.json", "Ada", "05-prestop", "holds the result of Ada"),
        ("web.yaml", "Ada", "05-prestop", "exists and is not a result file"),
        ("absent/", "Ada", "05-prestop", "folder does not exist"),
    ]:
        with pytest.raises(BadInput, match=why):
            place_for(given, student, exercise)


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["check", "1", "--save", "absent/result.json"], "folder does not exist"),
        (["check", "1", "--save", "result.json", "--student", " "], "needs the student's name"),
        (["check", "1", "--student", "Ada"], "no effect without --save"),
        (["hint", "1", "--save", "result.json"], "no effect without check"),
    ],
)
def test_a_mistake_is_told_before_any_cluster_is_asked(words, why, capsys):
    assert execute(["exercise", *words]) == 2
    assert why in capsys.readouterr().err
