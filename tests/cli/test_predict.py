"""The calculator, which needs no cluster. Forecasts of real HPAs are in tests/analysis/hpa."""

import json

import pytest

from cockpit.cli.main import execute
from tests.support import cockpit


def calculate(capsys, words):
    try:
        code = execute(["predict", *words.split()])
    except SystemExit as stop:
        code = stop.code
    return code, *capsys.readouterr()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--replicas 3 --value 54 --target 50", 3),
        ("--replicas 3 --value 57 --target 50", 4),
        ("--replicas 3 --value 57% --target 50%", 4),
        ("--replicas 3 --value 57,5 --target 50", 4),
        ("--replicas 3 --value 55.9 --target 50", 3),
        ("--replicas 4 --value 90 --target 50 --min 2 --max 6", 6),
        ("--replicas 6 --value 20 --target 50 --min 2 --max 6", 3),
        ("--replicas 6 --value 0 --target 50 --min 2", 2),
        ("--replicas 1 --value 400 --target 50", 4),
        ("--replicas 0 --value 400 --target 50", 0),
        ("--replicas 25 --value 14 --target 50", 8),
        ("--replicas 3 --value 54 --target 50 --tolerance 0.05", 4),
        ("--replicas 2 --value 1500m --target 1", 3),
        ("--replicas 2 --value 768Mi --target 512Mi", 3),
        ("--replicas 2 --value 4P --target 4P", 2),
    ],
)
def test_answers(capsys, words, expected):
    code, out, _ = calculate(capsys, f"{words} -o json")
    (item,) = json.loads(out)["items"]
    assert (code, item["next"], item["range"]) == (0, expected, [expected, expected])
    assert item.keys() >= {"namespace", "name", "current", "reason", "steps"}


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--replicas 3 --value 57 --target 0", "target must be above zero"),
        ("--replicas 3 --value 57 --target 50 --min 7 --max 6", "min (7) is above max (6)"),
        ("--replicas 3 --value lots --target 50", "--value"),
        ("--replicas 3 --value nan --target 50", "--value"),
        ("--replicas 3 --value=-5 --target 50", "negative"),
        ("--replicas 3 --value 1,000 --target 50", "ambiguous"),
        ("--replicas 3 --value 1e99 --target 50", "value is too large"),
        ("--replicas 2.5 --value 57 --target 50", "--replicas"),
        ("--replicas 999999999 --value 57 --target 50", "replicas must be at most"),
        ("--replicas 3 --value 57", "--target"),
        ("--replicas 3 --value 57 --target 50 --window 60", "--window"),
    ],
)
def test_refuses_by_name(capsys, words, named):
    code, out, err = calculate(capsys, words)
    assert (code, out) == (2, "")
    assert named in err.splitlines()[-1]


async def test_prints_the_steps_without_a_kubeconfig():
    ran = await cockpit("predict", "--replicas", 3, "--value", 57, "--target", 50, "--min", 2, "--max", 6)
    assert (ran.code, ran.out.splitlines()[0]) == (0, "The HPA scales up from 3 to 4 replicas")
    assert "3 Pods × 57% ÷ 50% = 3.42, rounded up to 4" in ran.out
    assert "takes 45% to 55% as on target" in ran.out
