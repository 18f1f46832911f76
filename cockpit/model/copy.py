"""Describes a lab that was filled from a saved cluster."""

from cockpit.model.record import record


@record
class Copy:
    origin: str
    version: str  # of the Kubernetes that runs it
    original_version: str = ""
    pods: int = 0
    replaced: int = 0  # Pods that its controllers removed as soon as they started
    added: int = 0
    refused: tuple[str, ...] = ()  # objects that it lacks, each with the API server's reason
