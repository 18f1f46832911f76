"""The one API that the screen, the commands and the scenarios call. They import its names from here.

A name's module is loaded when the name is first asked for, so that a command loads only what it uses.
To offer a new name, add it to both lists below; type checkers read the second.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_NAMES_BY_MODULE = {
    "cockpit.actions.plan": ("Emit", "Plan"),
    "cockpit.engine.base": ("Engine",),
    "cockpit.engine.connection": ("Connection", "connect"),
    "cockpit.engine.exercise_store": ("ExerciseStore",),
    "cockpit.engine.files": (
        "connection_to_files",
        "read_files",
        "require_replaceable",
        "save",
        "snapshot_of",
        "snapshot_text",
    ),
    "cockpit.engine.forecasts": ("Observed",),
    "cockpit.engine.guard": ("Guard",),
    "cockpit.engine.live": ("LiveEngine",),
    "cockpit.engine.local": ("LocalEngine",),
    "cockpit.engine.maintenance": ("Amendments", "Maintenance", "Proposal", "Resumption", "UnfinishedWindow"),
    "cockpit.engine.operations": ("COMMANDS", "OPERATIONS", "Operation", "Parameter", "Subject", "ValueType"),
    "cockpit.engine.outage_consent": ("OutageNotAllowed", "require_outages_allowed"),
    "cockpit.engine.planners": ("plan_restore",),
    "cockpit.engine.rehearsal": ("rehearse",),
    "cockpit.engine.release_guard": ("ReleaseGuard",),
    "cockpit.engine.release_probes": ("ReleaseProbes",),
    "cockpit.engine.replay": ("ReplayEngine",),
    "cockpit.engine.several": ("JointScale", "choose_to_scale", "follow_several", "plan_several"),
    "cockpit.engine.shell": ("other_terminal_commands", "prepared_shell"),
    "cockpit.engine.simulation": ("LiveHpa", "TraceFile", "simulate", "tuned"),
    "cockpit.engine.streams": ("AFTER_INTERRUPT", "LoadGenerator"),
    "cockpit.engine.survey": ("LiveOverview", "read_outages", "read_overview"),
    "cockpit.engine.waits": (
        "FOLLOW_SECONDS",
        "RETURN_SECONDS",
        "baseline",
        "node_return",
        "rollout_outcome",
        "stopped_node_outcome",
    ),
    "cockpit.engine.watch": ("ClusterWatch",),
    "cockpit.engine.watch_session": ("WatchOptions", "WatchSession"),
    "cockpit.engine.window_banner": ("follow_window_for_banner", "window_for_banner"),
    "cockpit.engine.window_status": ("pause_window", "read_window_status"),
}

if TYPE_CHECKING:
    from cockpit.actions.plan import Emit, Plan
    from cockpit.engine.base import Engine
    from cockpit.engine.connection import Connection, connect
    from cockpit.engine.exercise_store import ExerciseStore
    from cockpit.engine.files import (
        connection_to_files,
        read_files,
        require_replaceable,
        save,
        snapshot_of,
        snapshot_text,
    )
    from cockpit.engine.forecasts import Observed
    from cockpit.engine.guard import Guard
    from cockpit.engine.live import LiveEngine
    from cockpit.engine.local import LocalEngine
    from cockpit.engine.maintenance import Amendments, Maintenance, Proposal, Resumption, UnfinishedWindow
    from cockpit.engine.operations import COMMANDS, OPERATIONS, Operation, Parameter, Subject, ValueType
    from cockpit.engine.outage_consent import OutageNotAllowed, require_outages_allowed
    from cockpit.engine.planners import plan_restore
    from cockpit.engine.rehearsal import rehearse
    from cockpit.engine.release_guard import ReleaseGuard
    from cockpit.engine.release_probes import ReleaseProbes
    from cockpit.engine.replay import ReplayEngine
    from cockpit.engine.several import JointScale, choose_to_scale, follow_several, plan_several
    from cockpit.engine.shell import other_terminal_commands, prepared_shell
    from cockpit.engine.simulation import LiveHpa, TraceFile, simulate, tuned
    from cockpit.engine.streams import AFTER_INTERRUPT, LoadGenerator
    from cockpit.engine.survey import LiveOverview, read_outages, read_overview
    from cockpit.engine.waits import (
        FOLLOW_SECONDS,
        RETURN_SECONDS,
        baseline,
        node_return,
        rollout_outcome,
        stopped_node_outcome,
    )
    from cockpit.engine.watch import ClusterWatch
    from cockpit.engine.watch_session import WatchOptions, WatchSession
    from cockpit.engine.window_banner import follow_window_for_banner, window_for_banner
    from cockpit.engine.window_status import pause_window, read_window_status
else:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"the engine offers no {name}")
