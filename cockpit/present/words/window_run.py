"""Says how far a maintenance window has got, why it has stopped, and what it has left behind."""

from collections.abc import Sequence

from cockpit.analysis.disruption.harm import Down, Fall
from cockpit.analysis.disruption.pod_plan import DrainFlag, DrainOptions
from cockpit.analysis.window import outcome
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.surge import Surge
from cockpit.analysis.window.timing import running_seconds
from cockpit.model.availability import Availability
from cockpit.model.pod import Pod
from cockpit.model.text import count, listing, plural, span, utc
from cockpit.model.window import (
    Alteration,
    Ending,
    NodeStep,
    Phase,
    Window,
    WindowOptions,
)
from cockpit.model.workload import Ref
from cockpit.present.words import window as plan_words
from cockpit.present.words.sentences import sentence

NONE_UNFINISHED = "this cluster has no unfinished window"
INTERRUPTED = "it was interrupted"
RESUMED_GAP = "No request was sent between the window's stop and its resumption."
PHASES = {
    Phase.NOT_STARTED: "not started",
    Phase.EVICTING: "evicting",
    Phase.REPLACING: "empty",
    Phase.WORKING: "being worked on",
    Phase.RETURNING: "coming back",
    Phase.SETTLING: "uncordoned",
    Phase.DONE: "done",
}


def step_state(step: NodeStep) -> str:
    if step.skipped:
        return "skipped"
    if step.failed:
        return f"failed while {PHASES[step.phase]}"
    return "deleted" if step.deleted and step.phase is Phase.DONE else PHASES[step.phase]


def asked_to_pause_text(who: str) -> str:
    return f"{who} asked for a pause"


def out_of_time_text(nodes: Sequence[str], needed: float, until: float) -> str:
    if not needed:
        return f"it was to end by {utc(until)}"
    return f"{listing(nodes)} would take about {span(needed)}, and so would not be done by {utc(until)}"


def never_all_open_text(nodes: Sequence[str], timeout: float) -> str:
    return f"in {span(timeout)}, the checks before {listing(nodes)} never all passed at the same time"


def cannot_resume_text(plan: WindowPlan) -> str:
    step = next(step for step in plan.steps if plan.standing(step) is plan.answer)
    reasons = " ".join(plan_words.reason_texts(plan, step, step.nodes[0])[:3])
    return (
        f"{plan_words.answer_text(plan)} {reasons} The window stays stopped. "
        f"To leave the node out: --resume --skip {step.nodes[0]}"
    )


def needs_flags_text(pod: Pod, flags: Sequence[DrainFlag]) -> str:
    return f"{pod.namespace}/{pod.name} is on {pod.node}, and only a window with {listing(flags)} evicts it"


def command_failed_text(node: str, code: int | None, log: str) -> str:
    ending = "was killed" if code is None else f"failed with exit code {code}"
    return f"the command for {node} {ending}. Its output is in {log}"


def uncordoned_text(node: str) -> str:
    return f"someone has uncordoned {node}, so no work was done on it"


def unsafe_to_work_text(harmed: Sequence[Down], nodes: Sequence[str]) -> str:
    names = plan_words.paths(down.workload for down in harmed)
    if all(down.fall is Fall.LANDS_BACK for down in harmed):
        return f"Pods that {names} cannot spare have landed back on {listing(nodes)}"
    return f"{names} can no longer spare what still runs on {listing(nodes)}, so no work was done there"


def reverted_text(surge: Surge, target: Ref) -> str:
    who, workload = (
        f"probably by {surge.reverter}" if surge.reverter else "by someone else",
        surge.workload.ref,
    )
    return (
        f"the extra replica of {workload.full_name} was taken away, as {target.full_name} was put back, "
        f"{who}. Stop that from happening, or add a replica in the manifest, and then resume"
    )


def probe_gap_text(why: str) -> str:
    return sentence(f"some of the time was not measured: {why}")


def cut_off_text(step: NodeStep, running: bool, code: int | None, log: str) -> str:
    if step.failed and code and not running:
        return sentence(f"the command for {step.node} failed with exit code {code}, and has yet to succeed")
    text = f"The window was cut off midway through the command for {step.node}."
    if running:
        return f"{text} That command is still running; its output is in {log}."
    if code == 0:
        return f"{text} That command went on by itself, and has succeeded."
    ending = "was cut off too" if code is None else f"then failed with exit code {code}"
    return f"{text} That command {ending}, so the node may be half done; its output is in {log}."


def unfinished_text(window: Window, command: str) -> str:
    return (
        f"the window of {utc(window.began)} is unfinished, and two cannot run at once. "
        f"Go on with it: {command} --resume. Or put everything back: {command} --abort"
    )


def held_by_another_text(other: str, left: Sequence[Alteration]) -> str:
    return (
        f"another window now has this cluster ({other}), and it may rely on what this one changed. "
        f"{' '.join(map(alteration_text, left))} "
        "Nothing was put back. Abort again once that window has ended."
    )


def missing_variables_text(names: Sequence[str]) -> str:
    example = " ".join(f"{name}=..." for name in names)
    return (
        f"the window's command uses {listing((f'${name}' for name in names), None)}, which "
        f"{plural(len(names), 'has', 'have')} no value here. Values are never stored, so give "
        f"{plural(len(names), 'it', 'them')} again: {example} cockpit maintain --resume"
    )


def outage_text(window: Window, workloads: Sequence[Ref]) -> str:
    seconds = {each.workload: each.down_seconds for each in window.workloads}
    longest = max(seconds.get(ref, 0) for ref in workloads)
    how_long = f"{'up to ' if len(workloads) > 1 else ''}{span(longest)}" if longest >= 1 else "a time"
    return f"{plan_words.paths(workloads)} had no Ready Pod for {how_long}"


def gap_text(seen: Availability) -> str:
    """Tells of a Service that had no endpoint, or of a set that had no majority."""
    seconds = seen.down_seconds if seen.is_service else seen.minority_seconds
    how_long = span(seconds) if seconds >= 1 else "a moment"
    return f"{seen.workload.full_name} had no {'endpoint' if seen.is_service else 'majority'} for {how_long}"


def harm_text(window: Window) -> str:
    """Names the harm that was not agreed to. It is empty if there was none."""
    clauses = [
        f"{loss.service} lost {loss.counts.lost:,} of {count(loss.counts.requests, 'request')}"
        for loss in outcome.unagreed_losses(window)
    ]
    clauses = [*map(gap_text, outcome.unagreed_gaps(window)), *clauses]
    if down := outcome.unagreed_outages(window):
        clauses.insert(0, outage_text(window, down))
    return f"There was harm that you had not agreed to: {'; '.join(clauses)}." if clauses else ""


def _unseen_text(window: Window) -> str:
    """Names what the window was asked to watch and could not, so that "complete" does not vouch for it."""
    texts = []
    if unprobed := [str(loss.service) for loss in window.losses if not loss.counts.requests]:
        texts.append(f"It is unknown whether {listing(unprobed)} lost requests, as the prober counted none.")
    if window.went_stale:
        texts.append("It is unknown whether a workload went down while the API server was out of reach.")
    return " ".join(texts)


def _progress_text(window: Window) -> str:
    if not window.steps:
        return f"{count(len(window.rebalanced), 'Pod has', 'Pods have')} been moved"
    skipped = [step.node for step in window.steps if step.skipped]
    done = sum(step.phase is Phase.DONE and not step.skipped for step in window.steps)
    nodes = len(window.steps)
    text = f"{done:,} of {nodes:,} nodes {plural(done, 'is', 'are')} done"
    if nodes == 1:
        text = f"The node is {'done' if done else 'not done'}"
    return (
        f"{text}, and {listing(skipped)} {plural(len(skipped), 'was', 'were')} skipped" if skipped else text
    )


def headline(window: Window, now: float) -> str:
    progress, nodes, harm = _progress_text(window), count(len(window.steps), "node"), harm_text(window)
    took = span(running_seconds(window, window.began, window.ended or now))
    match window.ending:
        case None:
            text = f"{progress}, after {took}. {harm}"
        case Ending.DONE if not window.steps or any(step.skipped for step in window.steps):
            text = f"{harm} The window is over, after {took}. {progress}. {_unseen_text(window)}"
        case Ending.DONE if harm:
            text = f"{harm} The window went through {nodes} in {took}."
        case Ending.DONE:
            text = f"The window is complete: {nodes} in {took}. {_unseen_text(window)}"
        case Ending.ABORTED:
            text = f"The window was aborted, and its changes were put back. {progress}. {harm}"
        case Ending.STOPPED:
            why = sentence(f"The window has {'paused' if window.paused else 'stopped'}: {window.problem}")
            text = f"{why} {progress}. {harm}"
    return text.strip()


def uncordoned_early_text(node: str) -> str:
    return f"Someone else uncordoned {node} during the work, so Pods could land on it before it was back."


def alteration_text(each: Alteration) -> str:
    if each.mark:
        return f"{each.target.name} has the {'label' if each.mark.is_label else 'annotation'} {each.mark}."
    if each.is_cordon:
        return f"{each.target.name} is cordoned."
    values = (f"{name} {each.after[name]:,} in place of {value:,}" for name, value in each.before.items())
    return f"{each.target.full_name} has {listing(values)}."


def left_changed_texts(window: Window) -> list[str]:
    return [
        alteration_text(each)
        for each in (window.altered if window.left_changed is None else window.left_changed)
    ]


def state_texts(window: Window) -> list[str]:
    """Says how an unfinished window has left the cluster."""
    texts = [f'The last known state of {step.node} is "{PHASES[step.phase]}".' for step in window.under_way]
    if window.altered and window.left_changed is None:
        texts.append("The cluster was not read again, so what follows is from the window's own notes.")
    texts += left_changed_texts(window)
    if waiting := [s.node for s in window.steps if s.phase is Phase.NOT_STARTED and not s.skipped]:
        texts.append(f"{listing(waiting)} {plural(len(waiting), 'has', 'have')} not been touched.")
    return texts


def next_steps(command: str) -> list[str]:
    return [f"To go on:               {command} --resume", f"To put everything back: {command} --abort"]


def resume_text(options: WindowOptions) -> str:
    again = (
        " A command that is still running is waited for, and one that failed is run again, "
        "with the environment variables that are set now."
    )
    text = (
        f"Resuming checks each node afresh, and repeats no finished work.{again if options.command else ''}"
    )
    rules = options.rules
    flags = [*DrainOptions(rules.force, rules.delete_emptydir_data).flags, *(["--fix"] if rules.fix else [])]
    granted = [*flags, *(f"--allow-outage {name}" for name in rules.allowed_outages)]
    keeps = f" The window has {listing(granted, None)}." if granted else ""
    return " ".join([f"{text}{keeps}", plan_words.work_text(options), *plan_words.brake_texts(options)])


def abort_text(options: WindowOptions) -> str:
    ending = (
        " A command that is still running is ended first, by force if need be." if options.command else ""
    )
    return (
        "Aborting removes the extra replicas and the window's labels and annotations. "
        f"It uncordons the nodes, even if their work is unfinished.{ending}"
    )
