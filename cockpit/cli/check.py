"""`cockpit check` audits a workload, a namespace or the whole cluster."""

import argparse

from cockpit.analysis.audit.finding import Severity
from cockpit.analysis.audit.of_files import skipped_rules
from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.model.errors import BadInput
from cockpit.present.audit import audit_document, finding_lines

EXAMPLES = {
    "check": ("check web -n shop", "check -n shop", "check -A -o json", "check -f manifests/    # no cluster")
}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", nargs="?", metavar="TARGET", help=f"{options.TARGET_HELP} (default: the whole namespace)"
    )
    parser.add_argument("-A", "--all-namespaces", action="store_true", help="audit every namespace")
    options.add_files(parser)
    options.add_output(parser)


async def run(args: argparse.Namespace) -> int:
    if args.target and args.all_namespaces:
        raise BadInput("give a TARGET or -A, not both")
    output = Output(args)
    async with live_engine(args) as engine:
        saved = engine.connection.saved
        # In a pull request, a namespace that nobody named must not go unchecked.
        whole_files = saved is not None and not (args.namespace or args.target or saved.is_plain_snapshot)
        namespace = None if args.all_namespaces or whole_files else engine.namespace
        if namespace:
            await engine.read.require_namespace(namespace)
        findings = await engine.read.audit(
            namespace, await engine.read.resolve(args.target) if args.target else None
        )
    skipped = skipped_rules(saved) if saved else ()
    if output.json:
        document(audit_document(findings, skipped))
    else:
        output.show(finding_lines(findings, output.width, skipped=skipped, flags=engine.flags))
    return int(any(finding.severity is not Severity.INFO for finding in findings))
