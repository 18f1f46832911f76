"""Says when an admission webhook that runs in the cluster has no Pod to answer, and what it then refuses.

A webhook with `failurePolicy: Fail` refuses all that it selects while its Service has no Ready Pod. A dry run
shows only that it answers now, so a plan follows the webhook's own Pods. When the last Ready one leaves:

- If its replacement starts elsewhere, the other replacements are only delayed.
- If the webhook must admit its own replacement, that is a deadlock, and a window is blocked.
- If its replacement stays Pending, the Pods that leave with it or later do not fit. The fate of those that
  may leave earlier is unknown.
- If the webhook judges evictions, the other Pods that it selects wait, and the plan is unknown.

Only the server can evaluate `matchConditions`, so with those a refusal is only a doubt. A webhook that is
called by URL, or whose Service has no selector, is taken to stay up.
"""

from collections.abc import Collection, Iterator

from cockpit.analysis.disruption.serving import is_serving
from cockpit.model.admission import NAME_LABEL, AdmissionHook, Webhook
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.selector import Labels, selects


def may_judge(cluster: Cluster, hook: AdmissionHook, pod: Pod) -> bool:
    """False only if the hook is sure to pass the new Pod by."""
    if not hook.webhooks:
        return hook.sees_pods
    return any(is_asked_about(cluster, webhook, pod) is not False for webhook in hook.webhooks)


def is_asked_about(cluster: Cluster, webhook: Webhook, pod: Pod) -> bool | None:
    """Says whether the server calls the webhook before it creates the Pod, or None if that is unknown."""
    return webhook.sees_pods and _matches(cluster, webhook, pod.namespace, pod.labels)


def may_judge_eviction(cluster: Cluster, webhook: Webhook, pod: Pod) -> bool:
    """The webhook's objectSelector is held against the Eviction, which has no labels."""
    return webhook.sees_evictions and _matches(cluster, webhook, pod.namespace, {}) is not False


def _matches(cluster: Cluster, webhook: Webhook, namespace: str, labels: Labels) -> bool | None:
    if not webhook.objects.matches(labels):
        return False
    space = cluster.namespaces.get(namespace)
    needs_labels = any(rule.key != NAME_LABEL for rule in webhook.namespaces.requirements)
    if needs_labels and (space is None or space.assumed):
        return None
    if not webhook.namespaces.matches(cluster.namespace_labels(namespace) | {NAME_LABEL: namespace}):
        return False
    return None if webhook.has_conditions else True


def is_behind(cluster: Cluster, webhook: Webhook, pod: Pod) -> bool:
    service = webhook.service and cluster.service(*webhook.service)
    return bool(service and service.namespace == pod.namespace and selects(service.selector, pod.labels))


def silent_webhooks(cluster: Cluster, leaving: Collection[str] = ()) -> Iterator[Webhook]:
    """Yields the webhooks that must answer, and have no Pod for that but those whose uid is in `leaving`.

    A new Pod that has a node counts, since whoever needs the webhook tries again.
    """
    for webhook in cluster.required_webhooks:
        service = webhook.service and cluster.service(*webhook.service)
        if not (service and service.selector):  # Its endpoints are not Pods that can be seen.
            continue
        behind = cluster.pods.matching(service.selector, service.namespace)
        if not any(pod.uid not in leaving and _answers(cluster, pod) for pod in behind):
            yield webhook


def _answers(cluster: Cluster, pod: Pod) -> bool:
    if is_serving(cluster, pod):
        return True
    node = cluster.node(pod.node)
    return pod.imagined and pod.active and not pod.stays_unready and node is not None and node.ready
