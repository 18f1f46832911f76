"""What the panes and the audit of files leave unsaid, because it would be wrong."""

from dataclasses import replace
from pathlib import Path

import yaml

from cockpit.cli.main import execute
from cockpit.model.pod import HostPort, Owner
from cockpit.model.snapshot import Objects, Snapshot, Sources
from cockpit.present.panes.budget import budget_view
from cockpit.present.panes.view import Frame
from tests.analysis.build import budget, spec
from tests.window.test_plan import APART, deployment

SNAPSHOT = Path(__file__).parents[1] / "fixtures/snapshot-format-1.json"


def pane(records, *budgets):
    workload, *pods = records
    objects = Objects(workload, pods=tuple(pods), budgets=budgets)
    snapshot = Snapshot(0, workload.ref, sources=Sources(loaded=frozenset({"budgets"})), objects=objects)
    return budget_view(snapshot, Frame(0, 120, 20))


def test_the_pane_says_all_at_once_only_of_pods_that_can_share_a_node():
    assert "all these Pods at once" in pane(deployment("a", "b")).answer
    for template in (spec(anti_affinity=APART), spec(host_ports=(HostPort(80),))):
        assert "any Pod on its node" in pane(deployment("a", "b", template=template)).answer
    assert "at once" in pane(deployment("a", "a", template=spec(anti_affinity=APART))).answer
    assert pane(deployment()).answer == "No budget, and no Pod to evict"


def test_the_pane_names_the_operator_that_keeps_a_budget():
    kept = replace(budget(2, 2), owner=Owner("Database", "db", "db", "db.test/v1"))
    text = " ".join(row.plain for row in pane(deployment("a", "b"), kept).lines)
    assert "The operator of Database db keeps the budget" in text and "patch" not in text


def test_what_the_files_lack_is_not_called_forbidden(tmp_path, capsys):
    metric = {
        "type": "External",
        "external": {"metric": {"name": "q"}, "target": {"type": "Value", "value": "5"}},
    }
    targets = [("apps/v1", "Deployment", "pay"), ("db.test/v1", "Database", "db")]
    autoscalers = [
        {
            "apiVersion": "autoscaling/v2",
            "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": f"new-{name}", "namespace": "shop"},
            "spec": {
                "scaleTargetRef": {"apiVersion": version, "kind": kind, "name": name},
                "maxReplicas": 3,
                "metrics": [metric],
            },
        }
        for version, kind, name in targets
    ]
    (manifest := tmp_path / "hpas.yaml").write_text(yaml.dump_all(autoscalers))
    execute(["check", "-f", str(SNAPSHOT), "-f", str(manifest), "-o", "json"])
    said = capsys.readouterr().out
    assert "The files hold no reading of q" in said and "may not" not in said
    execute(["check", "-f", str(manifest), "-o", "json"])
    said = capsys.readouterr().out
    assert "the files lack its target" in said and "may not" not in said
