"""Describes what the API server asks of a Pod before it creates it."""

from dataclasses import field

from cockpit.model.pod import Amounts
from cockpit.model.record import record
from cockpit.model.selector import Labels, Selector

NAME_LABEL = "kubernetes.io/metadata.name"  # The server gives every namespace this label.


@record
class Namespace:
    name: str
    labels: Labels
    deletion: float | None = None
    assumed: bool = False  # The files hold only objects in it, so its labels are unknown.


@record
class Quota:
    name: str
    namespace: str
    hard: Amounts
    scopes: Selector = field(default_factory=Selector)  # keyed by scope name


@record
class Limit:
    """Holds one entry of a LimitRange."""

    of_whole_pod: bool = False
    least: Amounts = field(default_factory=dict)
    most: Amounts = field(default_factory=dict)
    most_ratio: Amounts = field(default_factory=dict)
    default_limits: Amounts = field(default_factory=dict)
    default_requests: Amounts = field(default_factory=dict)


@record
class LimitRange:
    name: str
    namespace: str
    limits: tuple[Limit, ...]


@record
class PriorityClass:
    name: str
    value: int
    preempts: bool = True
    is_default: bool = False


@record
class Webhook:
    name: str
    sees_pods: bool = True
    sees_evictions: bool = False
    service: tuple[str, str] | None = None  # This is the namespace and the name of the Service behind it.
    must_answer: bool = True  # Its failurePolicy is Fail.
    namespaces: Selector = field(default_factory=Selector)
    objects: Selector = field(default_factory=Selector)
    has_conditions: bool = False  # Only the server can evaluate its matchConditions.


@record
class AdmissionHook:
    """Stands for a webhook configuration or an admission policy, which only the server can run."""

    name: str
    sees_pods: bool
    sees_evictions: bool
    webhooks: tuple[Webhook, ...] = ()  # A policy has none.
