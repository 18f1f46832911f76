import pytest

from cockpit.actions.changed_nodes import ChangedNodeList
from cockpit.model.errors import NotAllowed
from cockpit.model.history import NodeChange

SERVER = "https://127.0.0.1:6443"


def test_entries_outlive_the_process_and_belong_to_one_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    ChangedNodeList.of_server(SERVER).add(
        "a.example.com", NodeChange.CORDONED, "kubectl uncordon a.example.com"
    )
    ChangedNodeList.of_server(SERVER).add("a.example.com", NodeChange.STOPPED, "docker start a")
    assert ChangedNodeList.of_server("https://127.0.0.1:7443").entries() == []
    ChangedNodeList.of_server(SERVER).remove("a.example.com", NodeChange.STOPPED)
    (debt,) = ChangedNodeList.of_server(SERVER).entries()
    assert (debt.node, debt.state, debt.restore) == (
        "a.example.com",
        NodeChange.CORDONED,
        "kubectl uncordon a.example.com",
    )


def test_a_change_that_cannot_be_noted_is_refused(tmp_path):
    (tmp_path / "file").touch()
    changed_nodes = ChangedNodeList(tmp_path / "file" / "nodes")
    with pytest.raises(NotAllowed, match="XDG_STATE_HOME"):
        changed_nodes.add("a", NodeChange.CORDONED, "kubectl uncordon a")
    assert changed_nodes.entries() == []
