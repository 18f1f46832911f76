"""What was released keeps working: flags, exit codes, JSON keys, keys, scenario words and stored files."""

import json
import re
import shutil

import pytest

from cockpit import __version__
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.maintenance.identity import StateFolders
from cockpit.cli.main import execute
from cockpit.drill import facts, steps
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from tests.probe.server import refusing
from tests.released.surface import FIXTURES, answers, flags
from widgets.keys import KEYS

RELEASED = json.loads((FIXTURES / "released.json").read_text())
SENTENCES = ("replicas", "updates", "nodes", "limits", "caveat", "cause")
# These now take more than the release did. What was typed for the release still means the same.
WIDENED = {"scale": {"argument 1": "takes *, of None, required: False"}}


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_flags(command):
    assert (RELEASED["flags"][command] | WIDENED.get(command, {})).items() <= flags(command).items()


@pytest.mark.spoils_lab
async def test_exit_codes_and_json_keys(lab, tmp_path):
    today = await answers(lab, tmp_path, RELEASED["answers"])
    for words, released in RELEASED["answers"].items():
        missing = set(released["keys"]) - set(today[words]["keys"])
        assert (words, today[words]["exit"], missing) == (words, released["exit"], set())


def test_keys():
    assert set(RELEASED["keys"]) <= {key.key for key in KEYS}


def test_scenario_words():
    for verb, released in RELEASED["steps"].items():
        grammar = steps.GRAMMAR[verb]
        assert set(released["settings"]) <= set(grammar.readers), verb
        assert next(iter(grammar.readers)) == released["settings"][0], "a bare value is the first setting"
        assert set(grammar.required) <= set(released["required"]), verb
    assert set(RELEASED["facts"]) <= {*facts.NUMBERS, *facts.WORDS}


def assert_kept(released, today, key=""):
    """Keys may be added. Sentences may be worded anew, so long as each figure is still told."""
    if key in SENTENCES:
        figures = [
            set(re.findall(r"\d+(?:[.,]\d+)*", json.dumps(text, ensure_ascii=False)))
            for text in (released, today)
        ]
        assert figures[0] <= figures[1], (released, today)
    elif isinstance(released, dict):
        for name, value in released.items():
            assert_kept(value, today[name], name)
    elif isinstance(released, list):
        for before, now in zip(released, today, strict=True):
            assert_kept(before, now, key)
    else:
        assert today == released, key


@pytest.mark.parametrize("recording", ["recording-format-1", "recording-format-1-writes"])
def test_a_released_recording_gives_its_released_report(recording, capsys):
    assert execute(["report", str(FIXTURES / f"{recording}.jsonl.gz"), "-o", "json"]) == 0
    released = json.loads((FIXTURES / "reports" / f"{recording}.json").read_text())
    assert_kept(released | {"version": __version__}, json.loads(capsys.readouterr().out))


@pytest.mark.parametrize("stored", ["changed-nodes-format-1", "changed-nodes-format-2"])
async def test_a_stored_list_of_changed_nodes_is_read_while_its_server_is_down(stored, tmp_path, monkeypatch):
    shutil.copytree(FIXTURES / stored, tmp_path / "state")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with refusing() as server:
        client = Client(Context("c", "shop", {"server": server}, {}))
        listed = await ChangedNodeList(client, StateFolders.for_server("https://127.0.0.1:6443")).entries()
        assert await ChangedNodeList(client, StateFolders.for_server(server)).entries() == []
        await client.aclose()
    assert [(entry.node, entry.state, entry.restore) for entry in listed] == [
        ("kind-worker", "stopped", "docker start kind-worker"),
        ("worker.example.com", "cordoned", "kubectl --context kind-kind uncordon worker.example.com"),
    ]
