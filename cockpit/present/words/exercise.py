"""Our own sentences about an exercise. The author's are in any language, so the two are never joined."""

import re
from collections.abc import Collection, Sequence

from cockpit.model.action import Verb
from cockpit.model.errors import CockpitError
from cockpit.model.exercise import NAMESPACE, Attempt, GoalResult
from cockpit.model.text import count, listing, plural
from cockpit.present.words.scenario import requests_text

AFTER_A_FAILURE = "This goal is checked once the goals above it are met."
CHECK_BEGAN = "the exercise's check began"
CHECK_ENDED = "the exercise's check ended"
NO_HINTS = "This exercise has no hints."
LAST_HINT = "There are no more hints. Close this and press A for the worked solution."
_EFFECTS: dict[str, str] = {
    Verb.DRAIN: f"Cordons a node, evicts only the Pods of namespace {NAMESPACE}, and puts the node back.",
    Verb.CORDON: "Cordons a node, and puts it back afterwards.",
    Verb.UNCORDON: "Uncordons a node, and puts it back afterwards.",
    Verb.STOP_NODE: "Stops a node, with the Pods of every namespace on it, and starts it again afterwards.",
    Verb.START_NODE: "Starts a node.",
    Verb.RESTART: "Restarts the workload's Pods, which adds a revision.",
    Verb.DELETE: f"Deletes a Pod or another object in namespace {NAMESPACE}.",
}


def start_effects(held: Attempt | None, objects: Sequence[str], renews_nodes: bool) -> list[str]:
    creates = f"Creates namespace {NAMESPACE} with {listing(objects, 8)}. It stays until you delete it."
    if held is None:
        return [creates]
    deletes = f"Deletes namespace {NAMESPACE}, and with it all your work on {held.exercise}."
    nodes = ["Uncordons the lab's nodes, and puts their taints back as they were at first."]
    return [deletes, *(nodes if renews_nodes else ()), creates]


def step_effects(verbs: Collection[str], addresses: Collection[str], probe_image: str | None) -> list[str]:
    effects = [text for verb, text in _EFFECTS.items() if verb in verbs]
    return [*effects, requests_text(addresses, probe_image)] if addresses else effects


def holds_another_text(held: str, wanted: str, reset: str) -> str:
    return (
        f"namespace {NAMESPACE} holds your work on {held}, so nothing was changed. "
        f"To give that up and start {wanted}: {reset}"
    )


def not_set_up_text(place: str, error: CockpitError, reset: str) -> str:
    return f"the exercise could not be set up, at {place}: {error}. To try again: {reset}"


def cordoned_notes(nodes: Sequence[str]) -> list[str]:
    if not nodes:
        return []
    are, they = plural(len(nodes), "is", "are"), plural(len(nodes), "It takes", "They take")
    return [
        f"{listing(nodes)} {are} cordoned. {they} no new Pods until you run: "
        f"kubectl uncordon {' '.join(nodes[:3])}"
    ]


def finding_text(error: CockpitError) -> str:
    """A drain that fails says that its node stays cordoned, but a check puts the node back."""
    return re.sub(r", and \S+ stays cordoned| (It|\S+) stays cordoned\.", "", str(error))


def verdict_text(goals: Sequence[GoalResult]) -> str:
    met = sum(goal.met for goal in goals)
    if met == len(goals):
        return "Solved: every goal is met."
    return f"Not solved yet: {met} of {count(len(goals), 'goal')} met. Your work is kept."


def saved_text(file: str, student: str) -> str:
    return f"The result of {student} is saved in {file}. It is self-reported: nothing in it is signed."
