"""`cockpit check`: the audit."""

import argparse

from cockpit.analysis.audit.finding import Severity
from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.model.errors import BadInput
from cockpit.present.audit import audit_document, finding_lines

EXAMPLES = {"check": ("check web -n shop", "check -n shop", "check -A -o json")}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", metavar="TARGET", help="default: the whole namespace")
    parser.add_argument("-A", "--all-namespaces", action="store_true")
    options.add_output(parser)


async def run(args: argparse.Namespace) -> int:
    if args.target and args.all_namespaces:
        raise BadInput("give a TARGET or -A, not both")
    output = Output(args)
    async with live_engine(args) as engine:
        namespace = None if args.all_namespaces else engine.namespace
        if namespace:
            await engine.read.require_namespace(namespace)
        findings = await engine.read.audit(
            namespace, await engine.read.resolve(args.target) if args.target else None
        )
    if output.json:
        document(audit_document(findings))
    else:
        output.show(finding_lines(findings, output.width))
    return int(any(finding.severity is not Severity.INFO for finding in findings))
