"""Says what a simulation found, and what it took for granted."""

from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.hpa.whatif import MOST_REPLICAS
from cockpit.analysis.simulation.figures import Figures
from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.simulation.setup import Setup
from cockpit.analysis.simulation.tuning import TUNED_SHARE, Candidate, Tuning
from cockpit.model.text import count, listing, plural, span, utc
from cockpit.model.trace import Trace

_FEWEST_PERIODS = 4


def amount(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _load(number: float, trace: Trace) -> str:
    return f"{amount(number)} {trace.unit}".strip()


def time_text(trace: Trace, at: float) -> str:
    return f"{span(at)} in" if trace.began is None else utc(trace.began + at)[:16].replace("T", " ")


def _share(seconds: float, whole: float) -> str:
    percent = 100 * seconds / whole
    return "under 0.01%" if percent < 0.01 else f"{percent:.3g}%" if percent >= 1 else f"{percent:.2f}%"


def _overload(found: Figures) -> str:
    if not found.overloaded_seconds:
        return "is never overloaded"
    seconds = found.overloaded_seconds
    return f"is overloaded for {span(max(1, seconds))} ({_share(seconds, found.seconds)} of the time)"


def _outcome(found: Figures) -> str:
    return f"uses {amount(found.replica_hours)} replica-hours and {_overload(found)}"


def title(simulation: Simulation) -> str:
    real = simulation.setup.real
    return f"{f'HPA {real.name}' if real else 'An HPA'} on the load of {simulation.trace.name}"


def answer(simulation: Simulation) -> str:
    found = simulation.figures
    known = (
        " Part of that time is a gap in the trace, where the load is unknown."
        if simulation.trace.gaps
        else ""
    )
    return f"Over {span(found.seconds)}, the workload {_outcome(found)}.{known}"


def _bounds(setup: Setup) -> str:
    low, high = setup.autoscaler.minimum, setup.autoscaler.maximum
    return (
        f"at least {count(low, 'replica')}"
        if high == MOST_REPLICAS
        else f"{low:,} to {count(high, 'replica')}"
    )


def behavior_text(setup: Setup, today: Setup) -> str:
    behavior, before = setup.autoscaler.behavior, today.autoscaler.behavior
    faster = ", default scale-up" if behavior and before and behavior.up != before.up else ""
    return f"{span(windows(setup.autoscaler, setup.settings)[1])}{faster}"


def setting_text(setup: Setup, today: Setup) -> str:
    target = setup.metric.show(setup.metric.target)
    wait = behavior_text(setup, today)
    return f"a target of {target}, {_bounds(setup)} and a scale-down stabilization of {wait}"


def details(simulation: Simulation) -> list[str]:
    found, setup, trace = simulation.figures, simulation.setup, simulation.trace
    counts = [point.replicas for point in simulation.points]
    peak = max(simulation.points[:-1], key=lambda point: point.load)
    texts = [
        f"The HPA has {setting_text(setup, setup)}. It rescales {count(found.rescales, 'time')}, "
        f"between {min(counts):,} and {count(max(counts), 'replica')}.",
        "Overloaded means that the load is above what the Ready Pods' requests cover, "
        f"at {_load(setup.per_pod, trace)} "
        f"a Pod. The load peaks at {_load(peak.load, trace)} ({time_text(trace, peak.time)}).",
    ]
    if found.seconds_at_max:
        texts.append(f"It is at its maximum for {span(found.seconds_at_max)}.")
    if found.overloaded_at_max:
        texts[-1] += (
            f" For {span(found.overloaded_at_max)} even that is too few, and only a higher maximum helps."
        )
    return texts


def warnings(simulation: Simulation) -> list[str]:
    trace, setup, texts = simulation.trace, simulation.setup, []
    if gaps := trace.gaps:
        longest = max(gaps, key=lambda gap: gap.end - gap.start)
        texts.append(
            f"The trace has {count(len(gaps), 'gap')}, "
            f"{span(sum(gap.end - gap.start for gap in gaps))} in all. "
            f"The longest is {span(longest.end - longest.start)}, from {time_text(trace, longest.start)}. "
            "The load there is unknown, so the simulation keeps the last known load."
        )
    if trace.loads[-1] > max(trace.loads[:-1]):
        texts.append("The highest load is in the last row, which only marks the end and is not played.")
    if trace.empty_ends:
        texts.append(
            f"The trace has no load for {span(trace.empty_ends)} at its ends, and that time is left out."
        )
    left_out = {"had no time": trace.skipped_lines, "repeated an earlier line": trace.repeated_lines}
    for why, lines in left_out.items():
        if lines:
            were = plural(len(lines), "was", "were")
            texts.append(f"{plural(len(lines), 'Line')} {listing(lines)} {why}, and {were} left out.")
    if trace.seconds < _FEWEST_PERIODS * setup.settings.sync_period:
        texts.append(
            f"The trace is so short that the HPA, which decides every {span(setup.settings.sync_period)}, "
            "hardly acts."
        )
    if others := [m.label for m in (setup.real.metrics if setup.real else ()) if m.key != setup.metric.key]:
        texts.append(
            f"Only {setup.metric.label} is simulated. The HPA also scales on {listing(others)}, "
            "which can add replicas."
        )
    if setup.real and setup.real.minimum == 0:
        texts.append("Scaling to zero is not simulated, so the minimum is taken as 1.")
    return texts


def assumptions(simulation: Simulation) -> list[str]:
    setup, trace = simulation.setup, simulation.trace
    if setup.metric.target_type == "Utilization":
        usage = f"A Pod uses {setup.metric.label} in proportion to its load: none at idle, and with no limit."
    else:
        usage = f"The trace is the total of {setup.metric.label}, in that metric's own unit."
    measured = ", as today's Pods did" if setup.startup_measured else ""
    return [
        f"{usage} The Ready Pods share the load evenly.",
        f"A new Pod always finds room, and takes {span(setup.startup)} to become Ready{measured}. "
        f"The HPA decides every {span(setup.settings.sync_period)}, "
        f"on metrics that are {span(setup.metric_delay)} old.",
        "The load is level between two rows, "
        f"which are {span(trace.seconds / (len(trace.times) - 1))} apart on average. "
        "A shorter burst is not seen, and a slow rise looks like a jump.",
    ]


def tuning_answer(tuning: Tuning) -> list[str]:
    today, pick, share = tuning.today, tuning.pick, tuning.allowed_share
    goal = (
        "no more overload than today"
        if share is None
        else f"overload for at most {100 * share:g}% of the time"
    )
    tried = f"Of the {count(len(tuning.candidates), 'setting')} tried"
    setting = "today's" if pick is today else setting_text(pick.setup, today.setup)
    if tuning.is_enough(pick):
        return [f"{tried}, the cheapest with {goal} is {setting}.", *_parts(tuning)]
    return [f"{tried}, none has {goal}. The least overloaded is {setting}.", *_parts(tuning)]


def _parts(tuning: Tuning) -> list[str]:
    today, pick = tuning.today, tuning.pick

    def beside(found: Figures, before: Figures) -> str:
        return f"it {_outcome(found)}." + ("" if pick is today else f" Today's {_outcome(before)}.")

    texts = [
        f"It was chosen on the first {TUNED_SHARE:.0%} of the trace. There {beside(pick.tuned, today.tuned)}",
        f"On the last {1 - TUNED_SHARE:.0%}, which had no part in the choice, "
        f"{beside(pick.checked, today.checked)}",
    ]
    if pick is today or not tuning.is_enough(pick):
        return texts
    if tuning.pick_holds:
        return [*texts, "So the pick passes its check. That says nothing of a load unlike this trace."]
    why = "it costs more than today's setting"
    if excess := tuning.seconds_over_goal(pick.checked, today.checked):
        why = f"it is overloaded for {span(max(1, excess))} longer than the goal allows"
    return [*texts, f"So the pick fails its check: on that last part {why}."]


def candidate_rows(tuning: Tuning) -> list[tuple[Candidate, tuple[str, ...]]]:
    """Gives a row for each candidate, the cheapest first, with its figures over the whole trace."""

    def cells(candidate: Candidate) -> tuple[str, ...]:
        setup, found = candidate.setup, candidate.whole
        marks = (
            word for word, marked in (("today", tuning.today), ("pick", tuning.pick)) if candidate is marked
        )
        return (
            ", ".join(marks),
            setup.metric.show(setup.metric.target),
            f"{setup.autoscaler.minimum:,}",
            behavior_text(setup, tuning.today.setup),
            f"{found.rescales:,}",
            amount(found.replica_hours),
            span(found.overloaded_seconds),
        )

    return [(c, cells(c)) for c in sorted(tuning.candidates, key=lambda c: c.whole.replica_hours)]


CANDIDATE_HEADINGS = ("", "Target", "Min", "Stabilization", "Rescales", "Replica-hours", "Overloaded")
