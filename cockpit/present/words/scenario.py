"""Says what a scenario will touch, and what its assertions found."""

from collections.abc import Iterable, Sequence

from cockpit.model.action import Verb
from cockpit.model.errors import CockpitError, ReleaseUndone
from cockpit.model.probing import Counts
from cockpit.model.text import listing, plural, span, without_secrets
from cockpit.present.preview import Preview
from cockpit.present.words.loss import loss_text

BUSIEST_NODE = "the node with most of its Pods"
_NODE_VERBS = {
    Verb.CORDON: "Cordons",
    Verb.UNCORDON: "Uncordons",
    Verb.DRAIN: "Drains (in every namespace)",
    Verb.STOP_NODE: "Stops",
    Verb.START_NODE: "Starts",
}


def creates_text(namespace: str, objects: Iterable[str]) -> str:
    return f"Creates namespace {namespace} with {listing(objects, 8)}, and removes it afterwards."


def changes_text(namespace: str, objects: Iterable[str], verbs: Iterable[str]) -> str:
    what, how = listing(sorted(objects), None), listing(sorted(verbs), None)
    return f"Changes {what} in namespace {namespace}, with {how}. This is not undone."


def nodes_text(verb: Verb, nodes: Sequence[str]) -> str:
    names = listing(sorted(nodes), None)
    if verb not in _NODE_VERBS:
        return f"Runs {verb} on {names}. This is not undone."
    if verb is Verb.START_NODE:
        return f"{_NODE_VERBS[verb]} {names}."
    return f"{_NODE_VERBS[verb]} {names}, and puts {plural(len(nodes), 'it', 'them')} back afterwards."


def window_text(selectors: Iterable[str]) -> str:
    return (
        f"Runs a maintenance window, as a drill, on the nodes that match {listing(sorted(selectors), None)}. "
        "It evicts the Pods of every namespace there, and may add a temporary replica to any Deployment."
    )


def requests_text(addresses: Iterable[str], image: str | None) -> str:
    text = (
        f"Sends requests to {listing(sorted(without_secrets(a) or 'its Service' for a in addresses), None)}"
    )
    return f"{text}, if need be from Pods that run {image}." if image else f"{text}."


def scenario_preview(name: str, title: str, effects: Sequence[str]) -> Preview:
    return Preview(f"run scenario {name}", title, tuple(effects) or ("It only reads, and changes nothing.",))


def fact_text(fact: str, value: float | str | None, wanted: str) -> str:
    if value is None:
        value = "unknown"
    shown = value if isinstance(value, str) else f"{value:g}"
    text = f"{fact} is {shown[-300:] or 'empty'}"
    return text if shown == wanted else f"{text} (expected: {wanted})"


def assertion_text(
    facts: Iterable[str], waited: float | None, held: float | None, ok: bool, stale: bool, round_name: str
) -> str:
    parts = []
    if waited is not None and not ok:
        parts.append(f"after {span(waited)}")
    if held is not None:
        parts.append(f"{'for' if ok else 'not for'} {span(held)}")
    if stale:
        parts.append("the data is stale")
    if round_name:
        parts.append(f'in round "{round_name}"')
    return ", ".join([*parts, *facts])


def comparison_text(worse: str, more: Counts, better: str, less: Counts, apart: bool) -> str:
    verdict = "clearly more than" if apart else "not clearly more than"
    return f"{worse} lost {loss_text(more)}, {verdict} {better}: {loss_text(less)}"


def unmeasured_text(worse: str, better: str) -> str:
    return f'the rounds "{worse}" and "{better}" were not both measured'


def refusal_text(verb: str, refusal: CockpitError | None) -> str:
    if refusal is None:
        return f"{verb} went through, but was expected to be refused"
    if isinstance(refusal, ReleaseUndone):
        return str(refusal)
    return f"{verb} was refused, as expected: {refusal}"
