"""Says what the guard will do, is doing, and has found."""

from dataclasses import replace

from cockpit.analysis.guard import (
    LONGEST_EXTENSION,
    GuardOptions,
    GuardResult,
    GuardVerdict,
    Judgement,
    Reason,
    plans_an_outage,
)
from cockpit.analysis.release_loss import Loss
from cockpit.analysis.sequential import requests_needed
from cockpit.kinds import kind_of
from cockpit.model.record import Json
from cockpit.model.text import count, listing, span
from cockpit.model.workload import Workload
from cockpit.present.preview import Preview
from cockpit.present.words.loss import percent
from cockpit.present.words.rollout import stuck_detail, stuck_text
from cockpit.present.words.sentences import sentence

OTHER_PATH = "guard: no request to / succeeds, so it probes the readiness path, which may miss faults"
NONE_READY = "guard: no Pod is Ready"
ENDS_WITH_THE_PROCESS = (
    "The guard ends if this process does. The rollout then goes on, and nothing undoes it."
)
DELETES_BROKEN_PODS = "After an undo it deletes a broken new Pod, as a StatefulSet would wait for it."
ENDED = "The guard has ended, and will undo nothing."
UNDONE_UNCHECKED = "The guard has undone the release, and was stopped before it had seen the recovery."


def limit_text(options: GuardOptions) -> str:
    return f"{100 * options.max_loss:g}%"


def _lost(loss: Loss) -> str:
    share = f" ({percent(loss.lost / loss.requests)}%)" if loss.lost else ""
    return f"{loss.lost:,} of {count(loss.requests, 'request')}{share}"


def cannot_count_text(problem: str) -> str:
    return f"The guard cannot count lost requests, so the verdict is at best unknown: {problem}"


def too_short_warnings(options: GuardOptions, rate: float) -> list[str]:
    needed = requests_needed(options.max_loss)
    if needed <= rate * (options.bake + LONGEST_EXTENSION):
        return []
    return [
        f"To call the release good, the guard needs {needed:,} requests, "
        f"which take {span(needed / rate)} at this rate. Raise --rate or --bake."
    ]


def guarded(
    release: Preview,
    probe: Preview | None,
    problem: str,
    workload: Workload,
    options: GuardOptions,
    rate: float,
    makes_the_change: bool,
) -> Preview:
    back = f"revision {workload.revision}" if workload.revision else "today's template"
    effects = [
        "The guard measures a baseline first, and changes nothing if that fails. "
        f"It watches for {span(options.bake)} after the rollout. "
        f"It goes back to {back} if the rollout gets stuck, a new Pod crashes, no Pod is Ready, "
        f"or the new Pods lose over {limit_text(options)} of the requests."
    ]
    warnings = [ENDS_WITH_THE_PROCESS]
    if not makes_the_change:
        effects = [
            f"The guard judges the rollout that is there, and watches for {span(options.bake)} after it. "
            "It undoes nothing, because this command did not make that change."
        ]
        warnings = []
    if probe:
        effects += probe.effects or [f"It probes {probe.subject}."]
        warnings += probe.warnings
    else:
        warnings.append(cannot_count_text(problem))
    warnings += too_short_warnings(options, rate)
    if plans_an_outage(workload):
        warnings.append(
            "Its strategy leaves no Pod Ready for a time. The guard does not count that against the release."
        )
    if makes_the_change and kind_of(workload).keeps_pod_names:
        effects.append(DELETES_BROKEN_PODS)
    return replace(release, effects=(*release.effects, *effects), warnings=(*release.warnings, *warnings))


def baseline_text(baseline: Loss) -> str:
    if not baseline.requests:
        return "guard: no request was counted, so it watches only the Pods"
    return f"guard: the baseline lost {_lost(baseline)}"


def baking_text(options: GuardOptions) -> str:
    return f"guard: the rollout has ended; watching for {span(options.bake)} more"


def undoing_text(result: GuardResult, options: GuardOptions) -> str:
    return f"guard: undoing. {finding(result, options)}"


def finding(result: GuardResult, options: GuardOptions) -> str:
    found, limit = result.judgement, limit_text(options)
    detail = f" {sentence(stuck_detail(found.stuck))}" if found.stuck else ""
    match found.reason:
        case Reason.HEALTHY:
            return (
                f"It lost {_lost(found.release)}. After the rollout it lost {_lost(found.baked)}, "
                "which is within the "
                f"limit of {limit}. That covers only the probed path, for that time."
            )
        case Reason.STUCK:
            return (
                "The rollout got "
                f"stuck{f' ({stuck_text(found.stuck.cause)})' if found.stuck else ''}.{detail}"
            )
        case Reason.CRASHED:
            return f"The new Pod {found.pod.name if found.pod else ''} crashed, and was restarted."
        case Reason.NONE_READY:
            return f"No Pod was Ready.{detail}"
        case Reason.TIMED_OUT:
            return f"The rollout had not finished after {span(options.timeout)}."
        case Reason.LOSS:
            return f"It lost {_lost(found.blamed)}, which is too far above the limit of {limit} to be chance."
        case Reason.SUPERSEDED:
            return (
                "The guard has ended, as the workload was changed again, paused, scaled to zero or deleted, "
                "or is no longer followed."
            )
        case Reason.STALE:
            return "The Pods could not be read from the API server."
        case Reason.NO_PROBER:
            why = result.problem or "it stopped, or could not send them"
            return sentence(f"The Pods look healthy, but the prober did not count all the requests: {why}")
        case Reason.BAD_BASELINE:
            return (
                f"The baseline lost {_lost(found.blamed)}, so the guard could not tell a good release from "
                "a bad one. Check that --path and --probe name something that answers with a 2xx status. "
                "If the service is broken and this release is the cure, release it without --guard."
            )
        case Reason.OLD_OR_NEW:
            cure = "a readiness probe and " if any(stop.in_doubt for stop in found.stops) else ""
            return (
                f"After the rollout it lost {_lost(found.baked)}. But it lost {found.in_doubt:,} while old "
                "Pods stopped, and the old Pods or the new ones may have lost those. "
                f"Add {cure}a preStop sleep, so that the guard can tell which next time."
            )
        case Reason.BLIND_TO_ROUTING:
            return (
                f"It lost {_lost(found.release)}, but the requests went through the API server, "
                "so those that Service routing would lose were not seen."
            )
        case Reason.TOO_FEW:
            needed = requests_needed(options.max_loss)
            return (
                f"After the rollout it lost {_lost(found.baked)}, "
                f"but the guard needs {needed:,} requests to judge a limit of {limit}. "
                "Raise --rate or --bake."
            )
        case Reason.TOO_CLOSE:
            return (
                f"It lost {_lost(found.release)}, and after the rollout {_lost(found.baked)}. "
                f"That is too near the limit of {limit} to tell."
            )
        case Reason.NOT_ALL_READY:
            return f"It lost {_lost(found.release)}, but not all of its Pods are available now."
        case Reason.COMMAND_FAILED:
            return "Its command failed, so the release may be only half made."
        case Reason.NO_CHANGE:
            return (
                "No Pod template of the watched workloads was changed. If one should have been, check that "
                "the release goes to this cluster and namespace."
            )
        case Reason.HELD:
            return "Its new Pods were never seen, since it is paused or waits for someone to replace them."
        case Reason.INTERRUPTED:
            return "The guard was stopped before its verdict, and nothing guards the release now."


def cost_text(result: GuardResult) -> str:
    if not result.total.lost:
        return ""
    return f"In all, the release and its undo cost {_lost(result.total)}."


def recovery_text(result: GuardResult) -> str:
    if result.recovered:
        return (
            f"It has recovered: the earlier Pods are Ready, and {_lost(result.after_undo)} were lost since."
        )
    if result.recovered is None:
        return "It is unknown whether it has recovered, as the requests since then do not show it."
    if result.after_undo.requests:
        return f"It has NOT recovered: {_lost(result.after_undo)} were lost after the undo."
    return "It has NOT recovered: the undo's own rollout did not finish."


def _old_pods_cure(found: Judgement) -> str:
    if not found.of_old_pods:
        return ""
    if unhooked := dict.fromkeys(str(stop.workload) for stop in found.stops if not stop.has_hook):
        return (
            f"Give {listing(unhooked)} a preStop hook (lifecycle.preStop.sleep.seconds: 5), "
            "so that a Pod goes on answering until no more requests are sent to it."
        )
    hooked = dict.fromkeys(str(stop.workload) for stop in found.stops)
    return f"Lengthen the preStop hook of {listing(hooked)}, which ended while requests still came."


def old_pods_text(found: Judgement) -> str:
    if not found.of_old_pods:
        return ""
    return (
        f"The old Pods lost {count(found.of_old_pods, 'request')} as they stopped, "
        f"which is not held against the release. {_old_pods_cure(found)}"
    )


def verdict_text(result: GuardResult, options: GuardOptions) -> str:
    aside, verdict = old_pods_text(result.judgement), _verdict(result, options)
    if not aside:
        return verdict
    # A command to paste must stay at the end.
    return f"{aside} {verdict}" if result.undo_failure or result.undo_by_hand else f"{verdict} {aside}"


def _verdict(result: GuardResult, options: GuardOptions) -> str:
    told = finding(result, options)
    if result.judgement.reason is Reason.BAD_BASELINE:
        return f"Nothing was changed. {told}"
    if result.verdict is GuardVerdict.KEPT:
        return f"The release is kept. {told}"
    if result.verdict is GuardVerdict.UNDONE and result.undo_failure:
        return (
            f"The release was undone. {told} It has NOT recovered, "
            f"because its broken Pods could not be deleted: {result.undo_failure}"
        )
    if result.verdict is GuardVerdict.UNDONE:
        return f"The release was undone. {told} {recovery_text(result)} {cost_text(result)}".rstrip()
    if result.judgement.undoes and result.undo_by_hand:
        return (
            f"The release is bad. {told} This command did not make it, so it has undone nothing. "
            f"To go back one revision, run: {result.undo_by_hand}"
        )
    if result.judgement.undoes:
        return f"The release is bad, and the undo FAILED. {told} The undo's error: {result.undo_failure}"
    return f"It is unknown whether the release is good, and nothing was undone. {told}"


def guard_document(result: GuardResult, options: GuardOptions) -> Json:
    found = result.judgement
    counted = {
        "baseline": result.baseline,
        "release": found.release,
        "bake": found.baked,
        "total": result.total,
    }
    return {
        "verdict": result.verdict,
        "reason": verdict_text(result, options),
        "cause": found.reason.name.lower().replace("_", "-"),
        "recovered": result.recovered,
        "old_pods": {"lost": found.of_old_pods, "cure": _old_pods_cure(found) or None},
        "lost_in_doubt": found.in_doubt,
        **{name: {"requests": loss.requests, "lost": loss.lost} for name, loss in counted.items()},
    }
