"""A window's report, for the change ticket."""

from cockpit.analysis.window import outcome
from cockpit.analysis.window.timing import emptying_seconds, return_seconds, work_seconds
from cockpit.kinds import kind_of
from cockpit.model.text import count, listing, plural, span, utc
from cockpit.model.window import Ending, NodeStep, Phase, Versions, Window, Work
from cockpit.model.workload import Ref
from cockpit.present.report.outline import Section
from cockpit.present.words import window_run as words
from cockpit.present.words.loss import failures_text, loss_text
from cockpit.present.words.window import paths


def window_title(window: Window) -> str:
    return f"Maintenance window {window.id} on {window.context}"


def window_period(window: Window, now: float) -> str:
    period = f"{utc(window.began)} to {utc(window.ended or now)}"
    return f"{period}, run by {', then '.join(window.owners)}" if window.owners else period


def window_sections(window: Window, now: float) -> list[Section]:
    """A section that has nothing to say is left out."""
    sections = [
        Section("Outcome", _outcome(window, now)),
        *_advice(window),
        *(
            Section(f"The last lines of the command for {s.node}", verbatim=s.last_lines)
            for s in window.steps
        ),
        Section("Nodes", table=_node_table(window)),
        Section("Kernel and kubelet", table=_version_table(window)),
        _workloads(window),
        Section("Holds", table=_hold_table(window)),
        Section("Planned against actual", plan_mistakes(window)),
        Section("Requests lost", _losses(window)),
    ]
    return [section for section in sections if section.sentences or section.table or section.verbatim]


def _outcome(window: Window, now: float) -> list[str]:
    texts = [words.headline(window, now)]
    if window.work is Work.NOTHING and window.steps:
        texts.append("It was a drill: no work was done on the nodes.")
    unagreed = outcome.unagreed_outages(window)  # The headline has the harm that was not agreed to.
    for ref in outcome.went_down(window):
        if ref not in unagreed:
            texts.append(f"{ref.kind} {words.outage_text(window, [ref])}, which you had allowed.")
    for seen in (*outcome.lost_majority(window), *outcome.emptied_services(window)):
        if outcome.had_only_announced_gaps(window, seen):
            texts.append(f"{words.gap_text(seen)}, while its role moved to another Pod.")
        elif outcome.is_agreed(window, seen):
            texts.append(f"{words.gap_text(seen)}, which you had allowed.")
    if window.went_stale:
        texts.append("For a time the API server was out of reach, and what happened meanwhile is unknown.")
    if window.resumes:
        times = plural(window.resumes, "once", f"{window.resumes:,} times")
        stopped = span(sum(stop.resumed - stop.began for stop in window.stops))
        unseen = f" It stood still for {stopped}, and observed nothing meanwhile." if window.stops else ""
        texts.append(f"The window was resumed {times}.{unseen}")
    if marked := [step.node for step in window.steps if step.marked_done]:
        texts.append(f"The work on {listing(marked, None)} was taken as done on the user's word.")
    if window.lacks_details:
        texts.append(
            "The details of the nodes that were done on another machine are in that machine's report."
        )
    texts += [words.uncordoned_early_text(step.node) for step in window.steps if step.uncordoned_early]
    if window.surged:
        texts.append(f"The window added a temporary replica to {paths(window.surged, None)}.")
    if spread := [move.workload for move in window.rebalanced if move.workload]:
        texts.append(f"{count(len(spread), 'Pod was', 'Pods were')} moved to spread {paths(spread, None)}.")
    texts += [
        f"Someone else has changed {r.full_name} since, so it was left as it is." for r in window.overtaken
    ]
    if kept := [step.node for step in window.steps if step.stays_cordoned]:
        were = plural(len(kept), "it was", "they were")
        texts.append(f"The window left {listing(kept, None)} cordoned, as {were} before it began.")
    return texts + (words.state_texts(window) if window.ending in (None, Ending.STOPPED) else [])


def _advice(window: Window) -> list[Section]:
    if not window.crowded:
        return []
    # A recording from an earlier release has a command for each workload.
    commands = list(dict.fromkeys(each.command for each in window.crowded))
    why = "Each of these is left on one node, whose failure would take it down."
    rows = [[each.workload.path, f"{each.pods:,} on {each.node}"] for each in window.crowded]
    return [Section("To spread the Pods again", [why], [["Workload", "Pods"], *rows], commands)]


def run_verdict(step: NodeStep) -> str:
    if step.skipped:
        return "skipped"
    if step.phase in (Phase.DONE, Phase.NOT_STARTED):
        return str(step.phase)
    return "failed"


def _moment(window: Window, at: float) -> str:
    """The date is given only where it is not the one on which the window began."""
    text = utc(at)
    return text[11:19] if text[:10] == utc(window.began)[:10] else f"{text[:10]} {text[11:19]}"


def _node_table(window: Window) -> list[list[str]]:
    def times(step: NodeStep) -> list[str]:
        parts = (emptying_seconds(window, step), work_seconds(window, step), return_seconds(window, step))
        return ["-" if seconds is None else span(seconds) for seconds in parts]

    rows = [
        [
            step.node,
            run_verdict(step).replace("-", " ") + (" (deleted)" if step.deleted else ""),
            _moment(window, step.began) if step.began else "-",
            *times(step),
            f"{len(step.moves):,}",
        ]
        for step in window.steps
    ]
    return (
        [["Node", "Result", "Began, UTC", "Emptying", "Work", "Return", "Pods moved"], *rows] if rows else []
    )


def _version_table(window: Window) -> list[list[str]]:
    def change(before: str, after: str) -> str:
        if before == after:
            return f"{before}, unchanged" if before else "unknown"
        return f"{before or 'unknown'} to {after or 'unknown'}"

    rows = [
        [
            step.node,
            {True: "yes", False: "no", None: "unknown"}[step.rebooted],
            change(before.kernel, (step.versions_after or Versions()).kernel),
            change(before.kubelet, (step.versions_after or Versions()).kubelet),
        ]
        for step in window.steps
        if (before := step.versions_before)
    ]
    return [["Node", "Restarted", "Kernel", "Kubelet"], *rows] if rows else []


def _workloads(window: Window) -> Section:
    moves = (*(move for step in window.steps for move in step.moves), *window.rebalanced)
    moved = {move.workload for move in moves}
    shown = [
        each for each in window.workloads if each.workload in moved or each.fewest_ready < each.ready_before
    ]
    shown.sort(key=lambda each: (-each.down_seconds, each.fewest_ready, each.workload.path))
    rows = [
        [
            each.workload.full_name,
            f"{each.ready_before:,}",
            f"{each.fewest_ready:,}",
            "under 1" if each.went_down and each.down_seconds < 1 else f"{each.down_seconds:,.0f}",
        ]
        for each in shown
    ]
    others = len(window.workloads) - len(shown)
    texts = [f"{count(others, 'other workload')} never had fewer Ready Pods."] if others and rows else []
    heading = ["Workload", "Ready before", "Fewest Ready", "Seconds down"]
    return Section("Workloads", texts, [heading, *rows] if rows else [])


def _hold_table(window: Window) -> list[list[str]]:
    gates = (*(gate for step in window.steps for gate in step.gates), *window.spreading_gates)
    holds = dict.fromkeys(gate for gate in gates if gate.awaited.is_hold)
    rows = [
        [
            listing(gate.nodes),
            _moment(window, gate.since),
            span((gate.opened or gate.since) - gate.since),
            " ".join([*gate.reasons, *(f"It printed: {line}" for line in gate.output[-1:])]),
        ]
        for gate in holds
    ]
    return [["Node", "Began, UTC", "Lasted", "Cause"], *rows] if rows else []


def plan_mistakes(window: Window) -> list[str]:
    texts = []
    for step in (step for step in window.steps if step.work_began):
        if len(step.moves) != step.planned_pods:
            moved = count(len(step.moves), "Pod")
            texts.append(f"{step.node}: {moved} moved, and the plan expected {step.planned_pods:,}.")
        for what, planned, actual in (
            ("went down", step.planned_down, _down_in(window, step)),
            ("waited for the node", step.planned_pending, step.pending),
        ):
            if unplanned := [ref for ref in actual if ref not in planned]:
                texts.append(f"{step.node}: {paths(unplanned, None)} {what}, which the plan did not expect.")
            if spared := [
                ref for ref in planned if ref not in actual and not kind_of(ref).runs_to_completion
            ]:
                texts.append(f"{step.node}: {paths(spared, None)} never {what}, though the plan expected it.")
    return texts


def _down_in(window: Window, step: NodeStep) -> tuple[Ref, ...]:
    """A step counts only Ready Pods, so any other harm that it planned is looked for in the whole window."""
    gaps = (*outcome.lost_majority(window), *outcome.emptied_services(window))
    harmed = {each.behind or each.workload for each in gaps}
    return tuple(dict.fromkeys([*step.down, *(ref for ref in step.planned_down if ref in harmed)]))


def _while_out(out: str) -> str:
    nodes = out.split(", ")
    return (
        f"while {listing(nodes, None)} {plural(len(nodes), 'was', 'were')} out"
        if out
        else "while no node was out"
    )


def _losses(window: Window) -> list[str]:
    texts = []
    for loss in window.losses:
        text = f"{loss.service}: {loss_text(loss.counts)}."
        if loss.counts.lost:
            when = [f"{lost:,} {_while_out(out)}" for out, lost in loss.lost_by_group.items()]
            if loss.lost_in_failover:
                when.append(f"{loss.lost_in_failover:,} in a failover that the plan announced")
            text += f" Of those, {failures_text(loss.counts)}; {listing(when, 10)}."
        if loss.uncounted:
            text += f" {count(loss.uncounted, 'more request was', 'more requests were')} not counted."
        if loss.path:
            text += f" Only the path {loss.path} was tried."
        texts.append(f"{text} {loss.problem}".strip())
    proves = dict.fromkeys(loss.proves for loss in window.losses if loss.proves)
    if not texts:
        return ["Unknown: no Service was probed."]
    return [*texts, *(f"About the prober: {text}" for text in proves)]
