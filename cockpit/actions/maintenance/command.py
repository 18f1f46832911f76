"""The user's command for one node, and the environment variables that it needs."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from cockpit.actions.shell_command import ShellCommand

_SET_FOR_IT = ("COCKPIT_NODE", "PWD", "OLDPWD", "SHLVL", "_")


def variables_used_by(command: str) -> tuple[str, ...]:
    """Returns the names of the environment variables that the command mentions and that have a value."""
    words = set(re.findall(r"\w+", command)) - set(_SET_FOR_IT)
    return tuple(sorted(name for name in words if os.environ.get(name)))


def missing_variables(command: str, used: Sequence[str] | None) -> list[str]:
    """Returns those of the variables that the command `used` when the window began that have no value now.

    A window in format 1 did not store the names. There it goes by each $NAME that the command does not set.
    """
    if used is not None:
        return [name for name in used if not os.environ.get(name)]
    read = set(re.findall(r"\$\{?([A-Z]\w*)", command))
    assigned = set(re.findall(r"(\w+)=", command))
    return sorted(read - assigned - set(_SET_FOR_IT) - set(os.environ))


class NodeCommand(ShellCommand):
    def __init__(self, folder: Path, node: str, purpose: str = "") -> None:
        """A `purpose` keeps the files of another command apart from those of the work."""
        stem = f"{node}_{purpose}" if purpose else node
        super().__init__(folder, stem, f"the command for {node}", {"COCKPIT_NODE": node})
        self.node = node
