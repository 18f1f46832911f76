import pytest

from cockpit.actions.ledger import CORDONED, STOPPED, Ledger
from cockpit.model.errors import NotAllowed

SERVER = "https://127.0.0.1:6443"


def test_entries_outlive_the_process_and_belong_to_one_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    Ledger.of_server(SERVER).add("a.example.com", CORDONED, "kubectl uncordon a.example.com")
    Ledger.of_server(SERVER).add("a.example.com", STOPPED, "docker start a")
    assert Ledger.of_server("https://127.0.0.1:7443").debts() == []
    Ledger.of_server(SERVER).remove("a.example.com", STOPPED)
    (debt,) = Ledger.of_server(SERVER).debts()
    assert (debt.node, debt.state, debt.restore) == (
        "a.example.com",
        CORDONED,
        "kubectl uncordon a.example.com",
    )


def test_a_change_that_cannot_be_noted_is_refused(tmp_path):
    (tmp_path / "file").touch()
    ledger = Ledger(tmp_path / "file" / "nodes")
    with pytest.raises(NotAllowed, match="XDG_STATE_HOME"):
        ledger.add("a", CORDONED, "kubectl uncordon a")
    assert ledger.debts() == []
