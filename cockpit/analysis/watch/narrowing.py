"""Cuts a watch of the whole cluster down to one namespace."""

from dataclasses import replace

from cockpit.model.watch import Watch, WatchScope


def narrowed(watch: Watch, namespace: str | None) -> Watch:
    """Keeps the nodes, and what is in the namespace. It does the same for a change to a watch.

    The namespace must be the one on which the reads fell back, where they were refused across the cluster.
    """
    if namespace is None:
        return watch
    return replace(
        watch,
        scope=WatchScope(namespace),
        unread=tuple(each for each in watch.unread if each.namespace),
        workloads=tuple(each for each in watch.workloads if each.workload.namespace == namespace),
        services=tuple(each for each in watch.services if each.workload.namespace == namespace),
        states=tuple(each for each in watch.states if each.workload.namespace == namespace),
        changes=tuple(each for each in watch.changes if each.subject.namespace in ("", namespace)),
        incidents=tuple(each for each in watch.incidents if each.subject.namespace == namespace),
        blocked_drains=tuple(each for each in watch.blocked_drains if each.workload.namespace == namespace),
    )
