"""Rules about a workload's selector, shutdown and layout."""

from collections.abc import Iterator

from cockpit.analysis.audit.scope import WARNING, Finding, Note, Scope
from cockpit.analysis.placement import Placement
from cockpit.analysis.spread import taint_trap
from cockpit.model.selector import selects
from cockpit.model.text import listing
from cockpit.model.workload import Workload


def check(scope: Scope, placement: Placement) -> Iterator[Finding]:
    for workload in scope.chosen:
        notes = (
            *_selector(scope, workload),
            *_shutdown(scope, workload),
            *_layout(scope, workload, placement),
        )
        yield from scope.about(workload.kind, workload.name, notes)


def _selector(scope: Scope, workload: Workload) -> Iterator[Note]:
    matched = (w for w in scope.workloads if selects(workload.selector, w.template.labels))
    if others := [str(other.ref) for other in matched if other is not workload]:
        message = f"Its selector ({workload.selector}) also matches the Pods of {listing(others)}."
        yield "selector-overlap", WARNING, message, "Give each workload a label of its own and select on it."


def _shutdown(scope: Scope, workload: Workload) -> Iterator[Note]:
    spec = workload.template.spec
    service = next((s.name for s in scope.services if scope.covers(s.selector, workload)), None)
    if service and not any(container.has_pre_stop for container in spec.apps):
        message = f"Behind Service {service} with no preStop: SIGTERM comes while traffic is still routed."
        fix = "Add lifecycle.preStop.sleep.seconds: 5, unless the app waits by itself."
        yield "no-prestop", WARNING, message, fix
    if service and not any(container.has_readiness for container in spec.containers):
        message = f"Behind Service {service} with no readiness probe: it gets traffic before it listens."
        yield "no-readiness-probe", WARNING, message, "Add a readinessProbe."
    for container in spec.containers:
        if (sleep := container.pre_stop_seconds) and sleep >= spec.grace:
            message = f"The preStop of {container.name} takes {sleep:g} s of a {spec.grace} s grace period."
            fix = f"Set terminationGracePeriodSeconds to {sleep + 10:g}."
            yield "prestop-exceeds-grace", WARNING, message, fix


def _layout(scope: Scope, workload: Workload, placement: Placement) -> Iterator[Note]:
    if workload.kind == "DaemonSet":
        return
    pod = scope.next_pod(workload)
    for skew in placement.skews(pod):
        if trap := taint_trap(pod, skew, scope.survey.nodes):
            message, _, fix = trap.rpartition(". ")
            yield "spread-taint-trap", WARNING, f"{message}.", fix
    hosts = [pod.node for pod in scope.pods_of(workload) if pod.node]
    if workload.replicas > 1 and len(hosts) > 1 == len(set(hosts)):
        message = f"All {len(hosts)} replicas are on {hosts[0]}, and nothing rebalances them."
        restart = f"cockpit restart {workload.ref} -n {scope.namespace}"
        move = "delete one of its Pods" if workload.kind == "ReplicaSet" else restart
        yield "single-node", WARNING, message, f"With another node open and a spread constraint: {move}"
