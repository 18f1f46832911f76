"""Holds the decoders to the snapshot's shapes: a snapshot keeps every field that a decoder reads.

Random objects are drawn from each shape. Their mappings note each key that a decoder asks for, whether it
is there or not, and the keys are compared with those that the allow-list lets through.
"""

import ast
import inspect
import json
import random
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

import cockpit
from cockpit.decode import pods, workloads
from cockpit.decode.by_kind import DECODERS
from cockpit.decode.makers import pod_maker
from cockpit.decode.saved import allow_list, pod_shapes
from cockpit.kinds import READ_OWNERS
from cockpit.model import shape
from cockpit.model.pod import Owner
from cockpit.model.workload import CHANGE_CAUSE, LAST_APPLIED, Ref

# A snapshot drops these fields on purpose. Each is given as the end of its path.
LEFT_OUT = {
    "readinessProbe.httpGet": "Its path may hold a secret, and only the prober uses it.",
    "preStop.exec.command": "It may hold a secret. The seconds that it sleeps are saved as preStop.sleep.",
    f"annotations.{CHANGE_CAUSE}": "It often quotes a whole command line.",
    "spec.providerID": "It names a machine, which only the node test needs.",
    "status.addresses": "They name a machine, which only the node test needs.",
    "nodeInfo.bootID": "It names a machine, and only a running window compares it.",
    "nodeInfo.kernelVersion": "Only the report of a window that has run shows it.",
    "Node metadata.managedFields": "Only a watch of the live cluster says who has cordoned a node.",
    "spec.targetCPUUtilizationPercentage": "It is saved as spec.metrics.",
    "spec.awsElasticBlockStore": "It is saved as spec.csi.driver.",
    "spec.azureDisk": "It is saved as spec.csi.driver.",
    "spec.gcePersistentDisk": "It is saved as spec.csi.driver.",
}
# A decoder that serves several kinds or sources also asks each for the fields that only the others have.
NO_SUCH_FIELD = re.compile(
    r"(\w+WebhookConfiguration|ControllerRevision) spec|ValidatingAdmissionPolicy webhooks"
    r"|(?!ControllerRevision)\S+ data"
    r'|\S+ metadata.managedFields.fieldsV1.*k:\{"name":"(spec|template|replicas)"\}'
    r"|HorizontalPodAutoscaler status.currentMetrics."
    r"|HorizontalPodAutoscaler spec.metrics.(?!containerResource)\w+.container"
    r"|HorizontalPodAutoscaler spec.metrics.(?!object)\w+.describedObject"
    r"|HorizontalPodAutoscaler spec.metrics.(resource|containerResource).(metric|selector)"
)
ROUNDS = 80


def words_in_the_decoders():
    """A decoder may read a field only when another has a certain value, and its source names that value."""
    root = Path(cockpit.__file__).parent
    files = [*(root / "decode").glob("*.py"), *(root / "kinds").glob("*.py")]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text())))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return sorted(text for text in texts if text.isalpha() and text[0].isupper())


WORDS = words_in_the_decoders()
# These shapes are functions, so the test has to be told what they take.
INSIDE = {
    pod_shapes._containers: [pod_shapes._CONTAINER],
    pod_shapes._volume: pod_shapes._VOLUME,
    pod_shapes._pre_stop: pod_shapes._PRE_STOP,
    allow_list._pod_spec_if_given: pod_shapes.POD_SPEC,
    allow_list._metric_spec: allow_list._METRIC_SPEC,
}


class Noting(dict):
    """A mapping that notes the path of each key that it is asked for."""

    def __init__(self, fields, path, asked):
        super().__init__(fields)
        self.path, self.asked = path, asked

    def __getitem__(self, key):
        self.asked.add((*self.path, key))
        return super().__getitem__(key)

    def get(self, key, default=None):
        self.asked.add((*self.path, key))
        return super().get(key, default)

    def __contains__(self, key):
        self.asked.add((*self.path, key))
        return super().__contains__(key)

    def __bool__(self):
        return True  # Otherwise `raw.get("a") or {}` would hide what is asked of an empty one.


def drawn(given, chance, asked, path=()):
    if isinstance(given, dict):
        keys = [key for key in given if key.endswith("!") or chance.random() < 0.8]
        names = {key: key.rstrip("!") for key in keys}
        fields = {name: drawn(given[key], chance, asked, (*path, name)) for key, name in names.items()}
        return Noting(fields, path, asked)
    if isinstance(given, list):
        return [drawn(given[0], chance, asked, path) for _ in range(chance.choice((1, 2)))]
    if path == ("status", "currentMetrics", "type"):  # Its shape takes any text.
        return chance.choice(allow_list._SOURCES)
    if given in INSIDE:
        return drawn(INSIDE[given], chance, asked, path)
    if given is pod_shapes._annotations:
        notes = dict.fromkeys((*pod_shapes._ANNOTATIONS, pod_shapes._MIRROR), "1")
        notes[LAST_APPLIED] = json.dumps({"spec": {"replicas": 1}})
        return Noting({key: text for key, text in notes.items() if chance.random() < 0.5}, path, asked)
    if choices := inspect.isfunction(given) and inspect.getclosurevars(given).nonlocals.get("choices"):
        return str(chance.choice(choices))
    # A plain dict stands for a map such as the labels, of which every key is kept.
    others = [chance.choice((0, 1)), chance.choice((True, False)), "2025-03-01T12:00:00Z", {"cpu": "1"}]
    for value in (chance.choice(["True", "None", chance.choice(WORDS)]), "web", "", *others):
        with suppress(shape.Misfit):
            given(value)
            return value
    raise AssertionError(f"add the shape of {'.'.join(path)} to INSIDE")


def paths_in(value, path=()):
    if isinstance(value, list):
        for item in value:
            yield from paths_in(item, path)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield (*path, key)
            yield from paths_in(inner, (*path, key))


def dropped_fields(given, trim, decoders):
    """Returns the paths that the decoders ask for and that `trim` never lets through."""
    chance, asked, kept, decoded = random.Random(1), set(), set(), 0
    for _ in range(ROUNDS):
        raw = drawn(given, chance, asked)
        before = set(asked)
        try:
            kept.update(paths_in(trim(raw)))
        except shape.Misfit:  # A metric's type may name a source that was not drawn.
            continue
        finally:
            asked.intersection_update(before)  # What the shapes themselves ask for does not count.
        for decode in decoders:
            decode(raw)
        decoded += 1
    assert decoded > ROUNDS / 2 and asked
    return {".".join(path) for path in asked - kept}


def decoders_of(key):
    found = [DECODERS[key]] if key in DECODERS else []
    for kind in READ_OWNERS:
        if kind.key == key and kind.replaces_pods:
            found.append(partial(pod_maker, Owner(kind.name, "web", "uid", kind.api_version)))
    return [pods.pod_usage] if key == "PodMetrics" else found


def dropped_from(key, decoders):
    whole = {"metadata!": pod_shapes.METADATA} | allow_list.SHAPES[key]
    return dropped_fields(whole, partial(allow_list.trimmed, key), decoders)


def unexplained(key):
    dropped = dropped_from(key, decoders_of(key))
    paths = (path for path in dropped if not f"{key} {path}".endswith(tuple(LEFT_OUT)))
    return sorted(path for path in paths if not NO_SUCH_FIELD.fullmatch(f"{key} {path}"))


@pytest.mark.parametrize("key", [key for key in allow_list.SHAPES if decoders_of(key)])
def test_a_snapshot_keeps_what_the_decoders_read(key):
    assert unexplained(key) == []


def test_a_snapshot_keeps_what_is_read_of_a_scale():
    decode = partial(workloads.scale, Ref("Herd", "shop", "web", "example.com/v1"))
    scale = {"metadata!": allow_list.REPLY["metadata"]} | {k: allow_list.REPLY[k] for k in ("spec", "status")}
    assert dropped_fields(scale, partial(shape.kept, allow_list.REPLY), [decode]) == set()


def test_a_decoder_that_begins_to_read_a_field_is_caught():
    def eager(raw):
        return raw["spec"].get("hostname"), raw["spec"]["containers"][0].get("workingDir")

    assert dropped_from("Pod", [eager]) == {"spec.hostname", "spec.containers.workingDir"}


def test_a_field_that_leaves_the_allow_list_is_caught(monkeypatch):
    monkeypatch.delitem(allow_list.SHAPES["Deployment"]["spec!"], "paused")
    assert unexplained("Deployment") == ["spec.paused"]
