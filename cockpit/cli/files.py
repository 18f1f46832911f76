"""Reads the files that -f names, so that they can answer in place of a cluster."""

import argparse

from cockpit.cli.output import Output
from cockpit.engine import Connection, connection_to_files, read_files
from cockpit.model.errors import BadInput, Refused
from cockpit.model.saved import SavedCluster
from cockpit.present.layout import FAINT, WARN, notes
from cockpit.present.words.saved import NO_NODES, NO_REHEARSAL, source_texts, stalled_text, warning_texts

_NEED_NO_NODES = ("check", "simulate", "lab")


async def saved_cluster(args: argparse.Namespace) -> SavedCluster:
    """Reads the files, and says on standard error what the answer will rest on."""
    if (args.lab and args.command != "lab") or args.kubeconfig or args.context or args.cluster:
        raise BadInput(
            "-f takes the place of a cluster, so leave out --lab, --kubeconfig, --context and --cluster"
        )
    saved, aside = await read_files(args.files, args.namespace), Output(args, aside=True)
    is_whole = saved.taking or (saved.has_live_state and "Node" not in saved.absent)
    if not is_whole and args.command not in _NEED_NO_NODES:
        raise BadInput(NO_NODES)
    aside.show(notes(source_texts(saved), aside.width, FAINT, ""))
    aside.show(notes(warning_texts(saved), aside.width, WARN, ""))
    if saved.omissions and getattr(args, "rehearse", False):
        raise BadInput(NO_REHEARSAL)
    if saved.stalled and args.command not in ("check", "overview", "simulate"):
        raise Refused(stalled_text(saved))
    return saved


async def connect_to_files(args: argparse.Namespace, overrides: tuple[str, ...]) -> Connection:
    return connection_to_files(await saved_cluster(args), args.namespace, overrides)
