"""A window that is rehearsed on a copy of the cluster."""

from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.window.rehearsal import Rehearsal, RehearsalOutcome
from cockpit.model.text import count, listing, span
from cockpit.model.window import GateState, Phase, Window, WindowOptions
from cockpit.present.words import window as plan_words
from cockpit.present.words.gates import awaited_text
from cockpit.present.words.sentences import sentence


def progress_text(window: Window) -> str:
    nodes = [step.node for step in window.unfinished if step.group == window.unfinished[0].group]
    done = len(window.steps) - len(window.unfinished)
    return f"node {done + 1:,} of {len(window.steps):,}, {listing(nodes)}" if nodes else "done"


def stuck_text(wait: GateState) -> str:
    reasons = " ".join(wait.reasons[:3])
    return f"it waited for {awaited_text(wait)}, and nothing more was going to change. {reasons}"


def headline(rehearsal: Rehearsal) -> str:
    total = len(rehearsal.window.steps)
    if (step := rehearsal.stuck_at) and rehearsal.lacks_software:
        return (
            f"Unknown. At {step.node} the window waits for an operator, a failover or work that ends by "
            "itself, and the copy runs none of those."
        )
    if step:
        number = rehearsal.window.steps.index(step) + 1
        return f"On the copy, the window got stuck at {step.node}, node {number:,} of {total:,}."
    if rehearsal.outcome is RehearsalOutcome.OUTAGE:
        return f"On the copy, the window finished, but took down {plan_words.paths(rehearsal.unallowed)}."
    if rehearsal.outcome is RehearsalOutcome.REFUSED:
        return "On the copy, the window finished. But the real one would not start, as its plan refuses it."
    if rehearsal.outcome is RehearsalOutcome.UNKNOWN:
        return "Unknown. The window finished on the copy, but that leaves a doubt about the real one."
    only = "only the outages that you allowed" if rehearsal.down else "no outage"
    return f"On the copy, the window finished {count(total, 'node')} with {only}."


def outcome_texts(rehearsal: Rehearsal) -> list[str]:
    texts = []
    if not rehearsal.finished:
        texts.append(sentence(rehearsal.window.problem))
    if (seconds := rehearsal.seconds) is not None:
        texts.append(
            f"It would take about {span(seconds)}, plus your work on each node. That counts each "
            "Pod's start-up and preStop sleep, but no image pull or slow shutdown."
        )
    if rehearsal.failed_jobs:
        texts.append(f"These Jobs failed: {plan_words.paths(rehearsal.failed_jobs, None)}.")
    return texts


def plan_texts(rehearsal: Rehearsal) -> list[str]:
    """Says why the plan was not ok, which the copy cannot always judge."""
    plan = rehearsal.plan
    step = next((step for step in plan.steps if plan.standing(step) is plan.answer), None)
    if plan.ok or step is None:
        return []
    return [plan_words.answer_text(plan), *plan_words.reason_texts(plan, step, step.nodes[0])[:5]]


def wrong_texts(rehearsal: Rehearsal) -> list[str]:
    """Says what the plan got wrong, beyond the differences that any window's report tells of."""
    texts, stuck = [], rehearsal.stuck_at
    for step in rehearsal.window.steps:
        if step is stuck and step.verdict == Answer.OK:
            texts.append(f"{step.node}: the plan said ok, but the window got stuck here.")
        elif step.phase is Phase.DONE and step.verdict == Answer.BLOCKED:
            texts.append(f"{step.node}: the plan said blocked, but the copy let its Pods go.")
    known = {ref for step in rehearsal.window.steps for ref in (*step.planned_down, *step.down)}
    if others := [ref for ref in rehearsal.down if ref not in known]:
        texts.append(f"{plan_words.paths(others, None)} went down, which the plan did not expect.")
    return texts


def skipped_text(options: WindowOptions) -> str:
    given = {"your command was not run": options.command, "no Service was probed": options.services}
    skipped = [text for text, value in given.items() if value]
    return sentence(listing(["no node was restarted", *skipped], None))
