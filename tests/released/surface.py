"""What programs can rely on, read off the running cockpit. tests/fixtures/released.json holds a release's."""

import argparse
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from tests.support import cockpit, kubectl

FIXTURES = Path(__file__).parents[1] / "fixtures"
_KEYED_BY_DATA = ("versions", "domains", "not_counted", "unseen")
_DRILL = "format: 1\nworkload: web\nsteps:\n- assert: {pods: at least 1}\n"
_MOST_TRIES = 15
# In order: the later ones need what the earlier ones leave.
_READS = [
    "status web",
    "predict web",
    "predict -A",
    "predict --replicas 3 --value 57 --target 50",
    "check -A",
    "drain lab-worker --dry-run",
    "scenarios",
    "run 9 --validate",
    "run DRILL",
    "probe svc/web --duration 0.3s --retries 1",
    "load svc/web --duration 0.3s --yes",
]
_WRITES = [
    "scale web --min 2 --max 7 --yes",
    "scale web --replicas 2 --yes",
    "restart web --no-wait --yes",
    "set-image web demo:nope --timeout 6s --yes",
    "status deploy/web",
    "undo web --no-wait --yes",
    "cordon lab-control-plane --yes",
    "drain lab-control-plane --yes",
    "uncordon lab-control-plane --yes",
    "drain lab-worker --timeout 1s --yes",
    "stop-node lab-worker2 --probe svc/web --restart-after 2s --yes",
    "stop-node lab-control-plane --force --yes",
    "start-node lab-control-plane --follow --yes",
]


def flags(command):
    """Each spelling of each flag, with how many values it takes, which ones, and its default."""
    from cockpit.cli.main import parse

    def hand_over(parser, *_):
        actions.extend(parser._actions)
        raise SystemExit

    actions, found = [], {}
    with (
        patch.object(argparse.ArgumentParser, "parse_known_intermixed_args", hand_over),
        suppress(SystemExit),
    ):
        parse([command] if command else [])
    positionals = [action for action in actions if not action.option_strings]
    for action in actions:
        for name in action.option_strings or [f"argument {positionals.index(action) + 1}"]:
            found[name] = f"takes {action.nargs}, of {action.choices}, required: {action.required}"
    return found


def key_paths(value, path=""):
    """Every key that holds something, with the JSON type of what it holds."""
    if value is None:
        return {path}
    if isinstance(value, list):
        return {path, f"{path}: list"}.union(*(key_paths(item, f"{path}[]") for item in value))
    if isinstance(value, dict):
        members = {} if path.rpartition(".")[2] in _KEYED_BY_DATA else value
        return {path, f"{path}: object"}.union(*(key_paths(v, f"{path}.{k}") for k, v in members.items()))
    kind = "bool" if isinstance(value, bool) else "text" if isinstance(value, str) else "number"
    return {path, f"{path}: {kind}"}


async def answers(lab, folder, released=None):
    """The exit code and the JSON of each command, on a lab that it uses up.

    Some keys appear only once the cluster has got that far. So a command that changes nothing is
    repeated, a few times at most, while its answer falls short of the one in `released`.
    """
    (folder / "drill.yaml").write_text(_DRILL)
    found = {}

    async def ask(words):
        typed = words.replace("DRILL", str(folder / "drill.yaml")).split()
        ran = await cockpit(*typed, "-o", "json", "--kubeconfig", lab.kubeconfig)
        assert ran.out, ran
        found[words] = {"exit": ran.code, "keys": sorted(key_paths(ran.json) - {""})}

    await kubectl(lab, "wait", "--for=condition=ScalingActive", "hpa/web")
    for words in _READS + _WRITES:
        if words.startswith("drain lab-worker"):  # Its answer needs a settled Pod on that node.
            await kubectl(lab, "rollout", "status", "deploy/web")
        is_repeatable = released and (words in _READS or words.startswith("status"))
        for _ in range(_MOST_TRIES if is_repeatable else 1):
            await ask(words)
            if is_repeatable and set(released[words]["keys"]) <= set(found[words]["keys"]):
                break
    return found
