"""Says what the guard of a watch will do, is doing, and has found."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from cockpit.analysis.guard import GuardOptions, GuardVerdict, Reason
from cockpit.analysis.release import Hindrance, Released, ReleaseReport, agent_of
from cockpit.kinds import kind_of
from cockpit.model.record import Json
from cockpit.model.text import listing, plural, span
from cockpit.model.watch import WatchScope
from cockpit.model.workload import Ref, Workload
from cockpit.present.preview import Preview
from cockpit.present.words import guard
from cockpit.present.words.sentences import capital, sentence, sentences
from cockpit.present.words.watch import scope_text

NO_PROBE_ACROSS_NAMESPACES = "with -A, only what --probe names is probed"
NO_HTTP = "no Service of the changed workloads answers over HTTP"
MEASURING = "guard: measuring the baseline"
VERIFYING = "guard: the release is undone; waiting for the recovery"
ENDED = "guard: it has ended, and undoes nothing from here on"


def no_probe_text(services: int) -> str:
    if not services:
        return "no Service selects the Pods of the watched workloads. Name a URL or a Service with --probe"
    return f"the watched workloads have {services} Services. Choose among them with --probe"


def not_http_text(address: str) -> str:
    return f"{address} does not answer at / and has no readiness path, so it is not probed."


def other_path_text(address: str) -> str:
    return f"{address} does not answer at /, so its readiness path is probed, which may miss faults."


def changed_again_text(ref: Ref) -> str:
    return f"{ref} has been changed again, and is left as it is"


def not_put_back_text(left: Sequence[Ref]) -> str:
    return f"the undo command did not put back {listing(left)}"


def undo_timed_out_text(timeout: float) -> str:
    return f"the undo command had not ended after {span(timeout)}, and was stopped"


def undo_exit_text(code: int | None) -> str:
    return "the undo command was killed" if code is None else f"the undo command exited with {code}"


def _by_agent(workloads: Iterable[Workload | None]) -> list[str]:
    managed = defaultdict(list)
    for workload in filter(None, workloads):
        if agent := agent_of(workload):
            managed[agent].append(workload.ref)
    return [f"{capital(agent)} manages {listing(refs)}" for agent, refs in managed.items()]


def release_preview(
    scope: WatchScope,
    watched: Sequence[Workload],
    probed: Sequence[str],
    problem: str,
    options: GuardOptions,
    rate: float,
    has_undo_command: bool,
) -> Preview:
    undo = "runs the command of --undo" if has_undo_command else "undoes every workload that it changed"
    effects = [
        "The guard measures a baseline first, and goes no further if that fails. "
        f"It judges all the changes as one release, until {span(options.bake)} after the last rollout.",
        "The release is bad if its command fails, a rollout gets stuck, a new Pod crashes, "
        "no Pod is Ready, or "
        f"the new Pods lose over {guard.limit_text(options)} of the requests. The guard then stops the "
        f"command if that still runs, {undo}, and checks the recovery.",
    ]
    warnings = [guard.ENDS_WITH_THE_PROCESS]
    if probed:
        effects.append(f"It probes {listing(probed, None)}.")
        warnings += guard.too_short_warnings(options, rate)
    else:
        warnings.append(guard.cannot_count_text(problem))
    if any(kind_of(each).keeps_pod_names for each in watched):
        effects.append(guard.DELETES_BROKEN_PODS)
    if not has_undo_command:
        warnings.append(
            "The guard's own undo puts back only Pod templates. It leaves ConfigMaps, Secrets, Services, "
            "replica counts and Helm's record of the release as they are, and neither deletes a new workload "
            "nor brings back a deleted one. To undo all of that, give --undo, such as 'helm rollback NAME'."
        )
        if any("Helm" in each.managers for each in watched):
            warnings.append(
                "After the guard's own undo, Helm 4's next upgrade fails unless it has --force-conflicts."
            )
    for managed in _by_agent(watched):
        if has_undo_command:
            warnings.append(f"{managed}, and will put the release back unless --undo changes its source.")
        else:
            warnings.append(
                f"{managed}, and would write over an undo. The guard does not fight it: "
                "it reports a bad release there, and undoes nothing."
            )
    return Preview("guard the release", scope_text(scope), tuple(effects), warnings=tuple(warnings))


def _finding(report: ReleaseReport, options: GuardOptions) -> str:
    found = report.result.judgement
    if found.reason is Reason.SUPERSEDED and report.later:
        return _later(report)
    finding, subject = guard.finding(report.result, options), found.workload or found.probe
    return f"{subject}: {finding}" if subject else finding


def _later(report: ReleaseReport) -> str:
    if report.put_back and report.put_back == {each.ref for each in report.released}:
        return f"Another write has put back what it changed in {listing(e.ref for e in report.released)}."
    changed = [f"{ref} (by {writer})" if writer else str(ref) for ref, writer in report.later.items()]
    return (
        f"{listing(changed)} {plural(len(changed), 'has', 'have')} been changed by another write, "
        "and the guard never undoes over one."
    )


def bad_text(report: ReleaseReport, options: GuardOptions, ends_command: bool) -> str:
    ending = " It stops the command first." if ends_command else ""
    return f"guard: the release is bad. {_finding(report, options)}{ending}"


def release_headline(report: ReleaseReport) -> str:
    result = report.result
    if result.judgement.reason is Reason.BAD_BASELINE:
        return "The guard did not begin, because its baseline failed."
    if result.verdict is GuardVerdict.KEPT:
        return "The release is kept."
    if result.verdict is GuardVerdict.UNDONE:
        recovery = {True: "it has recovered", False: "it has NOT recovered", None: "its recovery is unknown"}
        return f"The release was undone, and {recovery[result.recovered]}."
    if result.judgement.undoes:
        return "The release is bad, and the guard has NOT undone it."
    return "It is unknown whether the release is good."


def _why_not_undone(report: ReleaseReport) -> str:
    match report.hindrance:
        case Hindrance.LATER_CHANGE:
            return f"Nothing was undone. {_later(report)}"
        case Hindrance.AGENT:
            managed = listing(_by_agent(each.after for each in report.released), None)
            return (
                f"Nothing was undone. {managed}, and would write over an undo. "
                "Revert the release at its source, such as Git."
            )
        case Hindrance.NO_TEMPLATE:
            return "Nothing was undone, because no Pod template that the guard could put back is the cause."
        case Hindrance.FAILED:
            return sentence(f"The undo FAILED: {report.result.undo_failure}")
        case None:
            return "The guard was stopped before it had finished the undo."


def _verdict(report: ReleaseReport, options: GuardOptions) -> str:
    result, finding = report.result, _finding(report, options)
    changed = listing((each.ref for each in report.released), 6)
    release = f"release of {changed}" if changed else "release"
    if result.judgement.reason is Reason.BAD_BASELINE:
        return f"The guard did not begin, and has run no command. {finding}"
    if result.verdict is GuardVerdict.KEPT:
        return f"The {release} is kept. {finding}"
    if result.verdict is GuardVerdict.UNDONE:
        failure = f" {sentence(f'But {result.undo_failure}')}" if result.undo_failure else ""
        recovery = guard.recovery_text(result)
        if result.recovered is False and not result.after_undo.requests:
            recovery = "It has NOT recovered: not every workload has its Pods Ready."
        return f"The {release} was undone.{failure} {finding} {recovery} {guard.cost_text(result)}".rstrip()
    if result.judgement.undoes:
        return f"The {release} is bad. {finding} {_why_not_undone(report)}"
    return f"It is unknown whether the {release} is good, and the guard undid nothing. {finding}"


def _leftovers(report: ReleaseReport) -> list[str]:
    if not (report.result.judgement.undoes and (report.put_back or not report.hindrance)):
        return []
    left = [each for each in report.released if each.ref not in report.put_back]
    told = {
        "created {}, which is still there": [each.ref for each in left if each.before is None],
        "deleted {}, which is still gone": [each.ref for each in left if each.after is None],
        "changed {}, which was not put back": [each.ref for each in left if each.before and each.after],
    }
    return [f"The release {text.format(ref)}" for text, refs in told.items() for ref in refs]


def release_text(report: ReleaseReport, options: GuardOptions) -> str:
    told = [_verdict(report, options), *_leftovers(report), guard.old_pods_text(report.result.judgement)]
    if report.unprobed and report.result.verdict is GuardVerdict.KEPT:
        told.append(
            f"No probe reaches {listing(report.unprobed)} directly, so only the Pods were judged there"
        )
    if report.others:
        were = plural(len(report.others), "was", "were")
        told.append(f"{listing(report.others)} {were} changed by someone else meanwhile, and not judged")
    text, reason = sentences(told), report.result.judgement.reason
    if report.undo_commands and (report.result.judgement.undoes or reason is Reason.INTERRUPTED):
        return f"{text} To undo what is left by hand, run: {'; '.join(report.undo_commands)}"
    return text


def _change(change: Released) -> str:
    if change.before is None:
        return "created"
    return "deleted" if change.after is None else "template"


def _named(ref: Ref) -> Json:
    return {"namespace": ref.namespace, "kind": ref.kind, "name": ref.name}


def release_document(report: ReleaseReport, options: GuardOptions) -> Json:
    found = report.result.judgement
    return guard.guard_document(report.result, options) | {
        "reason": release_text(report, options),
        "workload": _named(found.workload) if found.workload else None,
        "probe": found.probe or None,
        "workloads": [
            _named(each.ref) | {"change": _change(each), "undone": each.ref in report.put_back}
            for each in report.released
        ],
        "not_undone": report.hindrance.name.lower().replace("_", "-") if report.hindrance else None,
        "changed_by_others": [_named(ref) for ref in report.others],
    }
