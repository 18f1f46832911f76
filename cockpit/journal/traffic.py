"""Applies the events of the prober, the load and the node test to the traffic and the timeline."""

from dataclasses import replace

from cockpit.journal import events, stopped_nodes, tally
from cockpit.journal.writes import CHANGES
from cockpit.model.action import Action
from cockpit.model.history import Entry, Happened
from cockpit.model.probing import Tally
from cockpit.model.snapshot import Snapshot, TrafficState
from cockpit.model.workload import Ref

Switched = events.ProbeStarted | events.ProbeStopped | events.LoadChanged | events.NodeSwitched
_KEPT_TESTS = 20


def switched(snapshot: Snapshot, event: Switched) -> tuple[TrafficState, Entry]:
    traffic, at = snapshot.traffic, snapshot.at
    match event:
        case events.ProbeStarted(vantage, rate):
            counted = replace(tally.resumed(traffic.tally, vantage, rate, at), workload=snapshot.target)
            return replace(traffic, tally=counted), Entry(at, Happened.PROBER_STARTED, vantage)
        case events.ProbeStopped(problem):
            ended = traffic.tally and replace(traffic.tally, stopped=at, problem=problem)
            return replace(traffic, tally=ended), Entry(at, Happened.PROBER_STOPPED, problem)
        case events.LoadChanged(load):
            last = traffic.last_load and replace(traffic.last_load, until=at)
            if load:
                last = replace(load, since=at)
            return replace(traffic, load=load, last_load=last), Entry(at, Happened.LOAD_CHANGED, load)
        case events.NodeSwitched(node, running, since) if running:
            started = (
                replace(test, started=test.started or since or at) if test.node == node else test
                for test in traffic.node_tests
            )
            return replace(traffic, node_tests=tuple(started)), Entry(at, Happened.NODE_STARTED, node)
        case events.NodeSwitched(node, _, since):
            test = stopped_nodes.begin(node, since or at, snapshot)
            tests = (*traffic.node_tests[-_KEPT_TESTS:], test)
            return replace(traffic, node_tests=tests), Entry(at, Happened.NODE_STOPPED, test)


def concerns(counted: Tally, action: Action, followed: Ref) -> bool:
    """A prober on another workload says nothing of a change to this one."""
    return counted.workload == followed or action.verb not in CHANGES


def measures(counted: Tally, action: Action, followed: Ref) -> bool:
    return counted.stopped is None and concerns(counted, action, followed)


def with_silent_node(snapshot: Snapshot, node: str, since: float) -> TrafficState:
    """Starts a node test for a node that somebody else stopped, if it had Pods of this workload."""
    traffic, test = snapshot.traffic, stopped_nodes.begin(node, since, snapshot)
    if not test.pods:
        return traffic
    # Its endpoints may have been withdrawn a moment before we heard of the node.
    listed = [e for e in snapshot.objects.endpoints if e.ready or e.node == node]
    dead = sum(endpoint.node == node for endpoint in listed)
    test = replace(test, elsewhere=True, dead_endpoints=dead, all_endpoints=len(listed))
    test = replace(
        test, healthy_before=len(test.pods) + sum(p.healthy and p.node != node for p in snapshot.objects.pods)
    )
    if traffic.tally:
        test = replace(test, plain=tally.counts_since(traffic.tally, since))
    return replace(traffic, node_tests=(*traffic.node_tests[-_KEPT_TESTS:], test))
