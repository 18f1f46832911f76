"""Which cluster to use, and as whom."""

from cockpit.model.record import record


@record
class ClusterOptions:
    kubeconfig: str | None = None
    context: str | None = None
    namespace: str | None = None
    impersonate: str | None = None
    readonly: bool = False
