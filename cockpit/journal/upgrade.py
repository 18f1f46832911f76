"""Fills in the fields that the earliest recordings hold only as words.

Those words are in users' files, so the patterns here must never change.
"""

import re
from dataclasses import replace

from cockpit.journal.events import Event, ProbeStarted, WriteBegan
from cockpit.model.action import Action, Verb
from cockpit.model.probing import VantagePoint, Via

_VERBS = {
    r"set image .*": Verb.SET_IMAGE,
    r"undo to revision \d+": Verb.UNDO,
    r"restart": Verb.RESTART,
    r"scale to (?P<replicas>\d{1,9})": Verb.SCALE,
    r"set HPA bounds \d+\.\.\d+": Verb.BOUNDS,
    r"drain \S+": Verb.DRAIN,
    r"cordon \S+": Verb.CORDON,
    r"uncordon \S+": Verb.UNCORDON,
    r"stop node \S+": Verb.STOP_NODE,
    r"start node \S+": Verb.START_NODE,
    r"start the prober": Verb.PROBE,
    r"load \S+/s": Verb.LOAD,
    r"apply \S+/.*": Verb.APPLY,
    r"patch \S+/\S+": Verb.PATCH,
    r"delete \S+/\S+": Verb.DELETE,
}
_VIAS = {
    " from this machine": Via.THIS_MACHINE,
    " from Pod ": Via.POD,
    " through the lab's Service proxy": Via.LAB_PROXY,
    " through the API server's proxy": Via.API_PROXY,
}


def upgraded(event: Event) -> Event:
    if isinstance(event, WriteBegan) and event.action == Action():
        return replace(event, action=_action(event.label))
    if isinstance(event, ProbeStarted) and not event.vantage.route:
        return replace(event, vantage=_vantage(event.vantage))
    return event


def _action(label: str) -> Action:
    name, _, words = label.rpartition(": ")  # a scenario's own label stands first
    for pattern, verb in _VERBS.items():
        if found := re.fullmatch(pattern, words):
            replicas = found.groupdict().get("replicas")
            return Action(verb, int(replicas) if replicas else None, name)
    return Action()


def _vantage(point: VantagePoint) -> VantagePoint:
    for words, via in _VIAS.items():
        route, found, pod = point.name.rpartition(words)
        if found:
            return replace(point, via=via, route=route, pod=pod)
    return replace(point, route=point.name)
