"""Says which cluster to use, and as which user."""

from cockpit.model.record import record


@record
class ClusterOptions:
    kubeconfig: str | None = None
    context: str | None = None
    namespace: str | None = None
    impersonate: str | None = None
    readonly: bool = False
    cluster: str | None = None  # in place of the context's own
    user: str | None = None
    groups: tuple[str, ...] = ()  # to impersonate
    request_timeout: float | None = None  # seconds; 0 is no limit, and None leaves it to the client
