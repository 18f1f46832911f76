"""Two made-up owners. `python -m tests.kinds.made_up` is the cockpit with both of them registered."""

from dataclasses import replace

from cockpit.kinds import register
from cockpit.kinds.base import WorkloadKind
from cockpit.model.shape import flag

VERSION = "example.com/v1alpha1"


class Herd(WorkloadKind):
    name = "Herd"
    plural = "herds"
    api_version = VERSION
    has_template = True
    replaces_pods = True

    def saved_fields(self):
        return {"spec": {"retired": flag}}

    def pod_maker(self, plain, raw):
        return replace(plain, makes_pods=False) if raw["spec"].get("retired") else plain


class Namesake(Herd):
    name = "StatefulSet"
    plural = "statefulsets"


if __name__ == "__main__":
    register(Herd())
    register(Namesake())

    from cockpit.__main__ import start

    start()
