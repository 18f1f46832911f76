"""Describes the objects that a new Pod names, and cannot start without."""

from cockpit.model.record import record

# A saved owner has lost the fields that name these objects, so this annotation holds them.
NEEDS_NOTE = "cockpit.kube/needs"
HOLD_DATA = ("ConfigMap", "Secret")  # The kubelet needs these. A snapshot keeps not even their names.
CHECKED_BY_SERVER = ("ServiceAccount", "RuntimeClass")  # A dry run of the Pod fails without these.
NEEDED_KINDS = (*HOLD_DATA, *CHECKED_BY_SERVER)
CLAIM = "PersistentVolumeClaim"


@record
class NamedObject:
    kind: str
    name: str = ""  # This is empty where a snapshot has left it out.
    missing: bool = False  # The object is known not to exist.
    unmounted: bool = False  # The kubelet passes this volume by, unless an injected container mounts it.
