"""Describes what a write does, as far as the journal and the reports need to know."""

from enum import StrEnum

from cockpit.model.record import record


class Verb(StrEnum):
    """Each verb is spelled as its command and its scenario step are."""

    SET_IMAGE = "set-image"
    UNDO = "undo"
    RESTART = "restart"
    PAUSE = "pause-rollout"
    RESUME = "resume-rollout"
    SCALE = "scale"
    BOUNDS = "bounds"
    RESTORE = "restore"
    DRAIN = "drain"
    CORDON = "cordon"
    UNCORDON = "uncordon"
    STOP_NODE = "stop-node"
    START_NODE = "start-node"
    PROBE = "probe"
    LOAD = "load"
    APPLY = "apply"
    PATCH = "patch"
    DELETE = "delete"
    OTHER = "other"

    @classmethod
    def _missing_(cls, value: object) -> "Verb":
        return cls.OTHER  # a recording may come from a release with more verbs


@record
class Action:
    verb: Verb = Verb.OTHER
    replicas: int | None = None  # the count that a scale asks for
    name: str = ""  # a scenario's own label for it
    node: str = ""  # that it acts on
