"""Each JSON key and code in docs/reference/formats.md is one that its command's own code writes.

The keys are read from the source, because a real answer shows a list's keys only while the list has items.
The page may leave out a key, but must list every code of an enum that it names.
"""

import ast
import inspect
import re
from dataclasses import fields, is_dataclass
from enum import Enum, StrEnum

import pytest

from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.disruption.pod_plan import Verdict
from cockpit.analysis.guard import GuardVerdict, Reason
from cockpit.analysis.loss import percentiles
from cockpit.analysis.release import Hindrance
from cockpit.analysis.rollout import RolloutPhase
from cockpit.analysis.rollout_forecast.result import RolloutVerdict
from cockpit.analysis.simulation.figures import Point
from cockpit.analysis.stopwatch import NodePhase
from cockpit.analysis.watch.outcome import WatchVerdict
from cockpit.analysis.window.rehearsal import RehearsalOutcome
from cockpit.cli import drain, exercise, predict, scenario, stop_start
from cockpit.model.exercise import CheckResult, GoalResult
from cockpit.model.grades import UngradedFile
from cockpit.model.history import Eviction, EvictionState
from cockpit.model.probing import Outcome
from cockpit.model.several import WriteResult
from cockpit.present import audit, documents, grades, outage, overview, rehearsal, window_plan, window_status
from cockpit.present.report import watch_document, window, window_document
from cockpit.present.simulation import document as simulation
from cockpit.present.words import guard, release_guard
from tests.docs.test_reference import section, tables

ROWS = {row[0].strip(): row[1] for table in tables(section("formats.md", "JSON")) for row in table}
# For each row: the modules, functions, records and enums that write it. A set holds names that are computed.
WRITERS = {
    "`check`": [audit],
    "`status`": [documents.status_document],
    "`overview`": [overview.overview_document, overview._rollout_document],
    "`outage`": [outage.outage_document, outage._casualty_document],
    "`drain --dry-run`": [documents.drain_document, Answer, Verdict],
    "`drain`": [drain._drain, documents.outcome_document, Eviction, EvictionState],
    "`maintain --dry-run`": [window_plan.window_plan_document, window_plan.planned_pods],
    "`maintain --rehearse`": [
        rehearsal.rehearsal_document,
        window_document.availability_document,
        RehearsalOutcome,
    ],
    "`maintain`": [window_document],
    "Its `steps[]`": [window_document.window_document, window.run_verdict, {"done", "not-started"}],
    "`maintain --status`": [window_status.status_document, window_status._verdict],
    "`stop-node`": [documents.node_test_document, stop_start, NodePhase],
    "A rollout": [documents.outcome_document, RolloutPhase, {"state", "overwritten", "deleted"}],
    "Its `forecast`": [documents._foreseen, RolloutVerdict],
    "Its `guard`": [guard.guard_document, GuardVerdict],
    "The guard's `cause`": [Reason],
    "`watch`": [watch_document.watch_document, WatchVerdict],
    "A watch's `guard`": [release_guard.release_document, release_guard._change, Hindrance],
    "`probe`": [
        documents.tally_document,
        documents.counts_document,
        documents._streams,
        set(percentiles({0: 1})),
    ],
    "Its `outcomes`": [{*Outcome, "http_503"}],
    "`predict`": [predict, documents.decision_document, documents.forecast_document, documents._totals],
    "`scale`": [documents.outcome_document, documents._foreseen, documents.several_document, WriteResult],
    "`simulate`": [simulation, set(Point._fields)],
    "`run`": [scenario],
    "`exercise check`": [exercise, CheckResult, GoalResult],
    "`exercise solution`": [exercise],
    "`grade`": [grades, UngradedFile],
}


def is_enum(writer):
    return isinstance(writer, type) and issubclass(writer, Enum)


def written_by(writer):
    if isinstance(writer, set):
        return writer
    if is_enum(writer):
        return {
            code.value if isinstance(code, StrEnum) else code.name.lower().replace("_", "-")
            for code in writer
        }
    if is_dataclass(writer):
        return {field.name for field in fields(writer)}
    nodes = list(ast.walk(ast.parse(inspect.getsource(writer))))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
    return texts | {node.arg for node in nodes if isinstance(node, ast.keyword)}


def documented(row):
    return {name.removesuffix("[]") for name in re.findall(r"`([^`]+)`", ROWS[row]) if name[0] != "-"}


def test_every_row_is_checked():
    assert list(ROWS) == list(WRITERS)


@pytest.mark.parametrize("row", WRITERS)
def test_a_row_names_only_what_its_command_writes(row):
    assert documented(row)
    assert documented(row).difference(*map(written_by, WRITERS[row])) == set()


@pytest.mark.parametrize(
    ("row", "codes"), [(row, each) for row in WRITERS for each in WRITERS[row] if is_enum(each)]
)
def test_a_row_lists_every_code(row, codes):
    assert written_by(codes) - documented(row) == set()
