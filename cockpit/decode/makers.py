"""Decodes an owner as the maker of Pods: which Pod it would make in place of an evicted one."""

from cockpit.decode.pods import pod_spec
from cockpit.kinds import kind_of
from cockpit.model.makers import PodMaker
from cockpit.model.pod import Owner
from cockpit.model.record import Json
from cockpit.model.workload import Template


def template_of(raw: Json) -> Template:
    """Decodes the labels and the spec of a Pod template or of a Pod."""
    return Template((raw.get("metadata") or {}).get("labels") or {}, pod_spec(raw["spec"]))


def pod_maker(owner: Owner, raw: Json) -> PodMaker | None:
    """Returns None if the object does not tell which Pod its controller would make."""
    template = raw["spec"].get("template") or {}
    if not (template.get("spec") or {}).get("containers"):
        return None
    plain = PodMaker(
        owner.uid,
        template_of(template),
        makes_pods=not raw["metadata"].get("deletionTimestamp"),
        node_name=template["spec"].get("nodeName") or "",
    )
    return kind_of(owner).pod_maker(plain, raw)
