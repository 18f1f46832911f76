"""Turns a simulation into JSON."""

from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.simulation.figures import Figures
from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.simulation.setup import Setup
from cockpit.analysis.simulation.tuning import Candidate, Tuning
from cockpit.model.record import Json
from cockpit.model.text import utc
from cockpit.present.simulation import words
from cockpit.present.simulation.patch import patch_command


def _figures(found: Figures) -> Json:
    return {
        "seconds": round(found.seconds, 3),
        "replica_hours": round(found.replica_hours, 6),
        "overloaded_seconds": round(found.overloaded_seconds, 3),
        "rescales": found.rescales,
        "seconds_at_max": round(found.seconds_at_max, 3),
    }


def _setting(setup: Setup) -> Json:
    metric, autoscaler = setup.metric, setup.autoscaler
    return {
        "target": metric.target if metric.target_type == "Utilization" else metric.target / 1000,
        "min": autoscaler.minimum,
        "max": autoscaler.maximum,
        "down_window_seconds": windows(autoscaler, setup.settings)[1],
    }


def _candidate(candidate: Candidate, tuning: Tuning) -> Json:
    return {
        **_setting(candidate.setup),
        **_figures(candidate.whole),
        "setting": words.setting_text(candidate.setup, tuning.today.setup),
        "today": candidate is tuning.today,
        "pick": candidate is tuning.pick,
        "tuned": _figures(candidate.tuned),
        "checked": _figures(candidate.checked),
    }


def simulation_document(simulation: Simulation) -> Json:
    setup, trace = simulation.setup, simulation.trace
    document = {
        "answer": words.answer(simulation),
        "hpa": setup.real.name if setup.real else None,
        **_setting(setup),
        "per_pod": setup.per_pod,
        "startup_seconds": setup.startup,
        "began": None if trace.began is None else utc(trace.began),
        **_figures(simulation.figures),
        "gaps": [{"start": gap.start, "end": gap.end} for gap in trace.gaps],
        "warnings": words.warnings(simulation),
        "assumptions": words.assumptions(simulation),
    }
    if tuning := simulation.tuning:
        document["candidates"] = [_candidate(candidate, tuning) for candidate in tuning.candidates]
        document["pick_holds"] = tuning.pick_holds
        document["patch"] = patch_command(simulation) or None
    document["points"] = [{**point._asdict(), "time": round(point.time, 3)} for point in simulation.points]
    return document
