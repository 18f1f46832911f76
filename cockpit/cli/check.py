"""`cockpit check`: the audit."""

import argparse
from dataclasses import asdict

from cockpit.analysis.audit import INFO
from cockpit.cli import options
from cockpit.cli.connect import connect
from cockpit.cli.output import Output, document
from cockpit.kube.discovery import require_namespace, resolve
from cockpit.model.errors import BadInput
from widgets.views.plans import finding_lines

EXAMPLES = {"check": ("check web -n shop", "check -n shop", "check -A -o json")}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", metavar="TARGET", help="default: the whole namespace")
    parser.add_argument("-A", "--all-namespaces", action="store_true")
    options.add_output(parser)


async def run(args: argparse.Namespace) -> int:
    if args.target and args.all_namespaces:
        raise BadInput("give a TARGET or -A, not both")
    output = Output(args)
    async with connect(args) as site:
        namespace = None if args.all_namespaces else site.client.context.namespace
        if namespace:
            await require_namespace(site.client, namespace)
        findings = await site.audit(
            namespace, await resolve(site.client, args.target) if args.target else None
        )
    if output.json:
        document({"items": [asdict(finding) for finding in findings]})
    else:
        output.show(finding_lines(findings, output.width))
    return int(any(finding.severity != INFO for finding in findings))
