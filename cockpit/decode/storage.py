"""Decodes claims, volumes and CSINodes."""

from cockpit.decode.fields import namespace_of, node_terms
from cockpit.model.record import Json
from cockpit.model.storage import ZONE_LABELS, Claim, Volume, VolumeLimits

# The server hands these built-in types to their CSI drivers.
_MIGRATED = {
    "awsElasticBlockStore": "ebs.csi.aws.com",
    "azureDisk": "disk.csi.azure.com",
    "gcePersistentDisk": "pd.csi.storage.gke.io",
}


def claim(raw: Json) -> Claim:
    spec = raw.get("spec") or {}
    return Claim(
        name=raw["metadata"]["name"],
        namespace=namespace_of(raw),
        volume=spec.get("volumeName") or "",
        access_modes=tuple(spec.get("accessModes") or ()),
        deleting=bool(raw["metadata"].get("deletionTimestamp")),
    )


def driver_of(spec: Json) -> str:
    migrated = next((driver for source, driver in _MIGRATED.items() if spec.get(source)), "")
    return str((spec.get("csi") or {}).get("driver") or migrated)


def volume(raw: Json) -> Volume:
    spec, labels = raw.get("spec") or {}, raw["metadata"].get("labels") or {}
    return Volume(
        name=raw["metadata"]["name"],
        node_affinity=node_terms((spec.get("nodeAffinity") or {}).get("required")),
        zones={key: tuple(labels[key].split("__")) for key in ZONE_LABELS if key in labels},
        driver=driver_of(spec),
    )


def volume_limits(raw: Json) -> VolumeLimits:
    drivers = (raw.get("spec") or {}).get("drivers") or []
    counts = {driver["name"]: (driver.get("allocatable") or {}).get("count") for driver in drivers}
    return VolumeLimits(raw["metadata"]["name"], {name: n for name, n in counts.items() if n is not None})
