"""Prepares a shell whose kubectl reaches the cockpit's cluster, as its user and in its namespace.

In bash, zsh, fish and sh, KUBECONFIG is set again after the user's start-up file. In any other shell, a
start-up file that sets it wins.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cockpit.engine.connection import Connection
from cockpit.kube.kubeconfig import load_context
from cockpit.kube.lent_kubeconfig import write_kubeconfig
from cockpit.model.errors import NotAllowed
from cockpit.model.options import ClusterOptions
from cockpit.present.words.shell import greeting

# Its input ends only if the cockpit is killed. The one line in it is the pid of the shell.
_JANITOR = 'trap "" HUP INT TERM; read pid; read nothing; rm -rf "$0"; kill -HUP "$pid"'
_PROMPT = "(cockpit) "


@dataclass(frozen=True)
class PreparedShell:
    command: list[str]
    environment: dict[str, str]
    greeting: str
    janitor: IO[bytes]

    def has_started(self, pid: int) -> None:
        """From now on, the shell is hung up on if the cockpit is killed."""
        self.janitor.write(b"%d\n" % pid)


@contextmanager
def prepared_shell(connection: Connection, namespace: str) -> Iterator[PreparedShell]:
    """The shell's files are in a private folder, which goes when the block or the cockpit ends."""
    connection.client.require_writable("open a shell, since its kubectl could change the cluster")
    if sys.platform == "win32":
        raise NotAllowed("the shell needs Linux or macOS; on Windows, run the cockpit inside WSL")
    with ExitStack() as stack:
        try:
            folder, janitor = stack.enter_context(_private_folder())
            variables = {"KUBECONFIG": os.pathsep.join(map(str, _kubeconfigs(connection, namespace, folder)))}
            tools, search_path = None, os.environ.get("PATH", os.defpath)
            if lab := connection.lab:
                tools, search_path = lab.tools, f"{lab.tools}{os.pathsep}{search_path}"
                variables["KUBECACHEDIR"] = str(lab.kubeconfig.parent / "kubectl-cache")
            command, start_up = _command(folder, variables, tools)
        except OSError as error:
            raise NotAllowed(f"cannot prepare the shell's kubeconfig: {error}") from None
        context = connection.client.context
        told = greeting(
            context.title,
            namespace,
            context.user.get("as"),
            shutil.which("kubectl", path=search_path) is not None,
            other_terminal_commands(connection, namespace),
        )
        environment = {**os.environ, **variables, **start_up, "PATH": search_path}
        yield PreparedShell(command, environment, told, janitor)


def other_terminal_commands(connection: Connection, namespace: str) -> list[str]:
    """Returns what to type in another terminal. It stays right after the shell has ended."""
    client, lab = connection.client, connection.lab
    commands, flags = [], client.flags
    if lab:
        commands.append(f"export KUBECONFIG={shlex.quote(str(lab.kubeconfig))}")
        commands.append(f'export PATH={shlex.quote(str(lab.tools))}:"$PATH"')
        flags = [word for word in client.context.flags if word not in ("--context", client.context.name)]
    elif (listed := os.environ.get("KUBECONFIG")) and not client.named_kubeconfig:
        files = os.pathsep.join(os.path.abspath(name) for name in listed.split(os.pathsep) if name)
        commands.append(f"export KUBECONFIG={shlex.quote(files)}")
    return [*commands, shlex.join(["kubectl", *flags, "-n", namespace, "get", "pods"])]


def _kubeconfigs(connection: Connection, namespace: str, folder: Path) -> list[Path]:
    context = connection.client.context
    if lab := connection.lab:
        # With the lab's own file, the shell follows an exercise that is started in it to its namespace.
        own = load_context(ClusterOptions(kubeconfig=str(lab.kubeconfig)))
        if (own.namespace, own.user) == (namespace, context.user):
            return [lab.kubeconfig]
    return write_kubeconfig(folder, context, namespace)


@contextmanager
def _private_folder() -> Iterator[tuple[Path, IO[bytes]]]:
    in_memory = os.environ.get("XDG_RUNTIME_DIR", "")  # Not even a power cut leaves anything there.
    parent = in_memory if os.access(in_memory, os.W_OK) else None
    with (
        tempfile.TemporaryDirectory(prefix="cockpit-shell-", dir=parent) as folder,
        subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as janitor,
    ):
        assert janitor.stdin
        try:
            yield Path(folder).absolute(), janitor.stdin
        finally:
            janitor.kill()


def _command(folder: Path, variables: dict[str, str], tools: Path | None) -> tuple[list[str], dict[str, str]]:
    """Returns the user's shell, and the variables that make it read our start-up file.

    Many a start-up file sets KUBECONFIG or PATH. So ours runs the user's, and then sets them again.
    """
    program = shutil.which(os.environ.get("SHELL") or "sh") or "/bin/sh"
    name = Path(program).name
    if name == "fish":
        settings = [f"set -gx {key} {shlex.quote(value)}" for key, value in variables.items()]
        settings += [f"set -gx PATH {shlex.quote(str(tools))} $PATH"] if tools else []
        return [program, "--init-command", "; ".join(settings)], {}
    ours = [f"export {key}={shlex.quote(value)}" for key, value in variables.items()]
    ours += [f'export PATH={shlex.quote(str(tools))}:"$PATH"'] if tools else []
    ours.append(f'PS1="{_PROMPT}$PS1"')

    def start_up_file(file_name: str, *lines: str) -> str:
        (folder / file_name).write_bytes(os.fsencode("\n".join([*lines, ""])))
        return str(folder / file_name)

    def source(file: str) -> str:
        return f'if [ -r "{file}" ]; then . "{file}"; fi'

    if name == "bash":
        return [program, "--rcfile", start_up_file("bashrc", source("$HOME/.bashrc"), *ours)], {}
    if name == "zsh":
        theirs = f"ZDOTDIR={shlex.quote(os.environ.get('ZDOTDIR') or str(Path.home()))}"
        to_ours = f"cockpit_zdotdir=$ZDOTDIR; ZDOTDIR={shlex.quote(str(folder))}"
        start_up_file(".zshenv", theirs, source("$ZDOTDIR/.zshenv"), to_ours)
        # The system's own zshrc may have put the history in our folder.
        back = 'HISTFILE=${HISTFILE/#$ZDOTDIR/$cockpit_zdotdir}; ZDOTDIR="$cockpit_zdotdir"'
        start_up_file(".zshrc", back, source("$ZDOTDIR/.zshrc"), *ours)
        return [program], {"ZDOTDIR": str(folder)}
    theirs = f"ENV={shlex.quote(os.environ.get('ENV', ''))}"
    return [program], {"ENV": start_up_file("shrc", theirs, source("$ENV"), *ours)}
