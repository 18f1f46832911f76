"""Words the forecast of a rollout, and of whether more replicas fit."""

import json
from collections.abc import Sequence

from cockpit.analysis.owners import NewPod
from cockpit.analysis.rollout_forecast.result import (
    PodsAhead,
    RolloutForecast,
    RolloutHold,
    RolloutVerdict,
    Room,
    WorkingStrategy,
)
from cockpit.model.text import count, listing, plural
from cockpit.model.workload import Workload
from cockpit.present.words.doubts import doubt_text
from cockpit.present.words.placement import obstacles_text
from cockpit.present.words.replacements import refusal_text
from cockpit.present.words.sentences import capital

_HOLDS = {
    RolloutHold.PAUSED: "it is paused",
    RolloutHold.ON_DELETE: "its strategy is OnDelete",
    RolloutHold.NEVER_ROLLS: "a ReplicaSet does not replace running Pods",
}
NOT_KNOWN = "The forecast cannot know whether the new Pods work."


def blocked_text(new: NewPod, pod: str = "the next Pod") -> str:
    if new.refusal:
        return f"{pod} is not created, as {refusal_text(new.refusal)}"
    if new.made and new.made.spec.gates:
        return f"{pod} waits for the scheduling gate {listing(new.made.spec.gates)}"
    why = obstacles_text(new.obstacles)
    return f"no node takes {pod}" + (f" ({why})" if why else "")


def forecast_text(found: RolloutForecast | Room) -> str:
    if isinstance(found, Room):
        return room_text(found)
    if found.throttled:
        return (
            f"{_rollout_text(found)} It may be very slow: quota {found.throttled.name} refuses its surge "
            "Pods, and the controller doubles its wait after each refusal, up to 16 minutes."
        )
    return _rollout_text(found) + _ahead_text(found.ahead)


def _ahead_text(ahead: Sequence[PodsAhead]) -> str:
    if not ahead:
        return ""
    pods = sum(each.pods for each in ahead)
    whose = ahead[0].ref.full_name
    if len(ahead) > 1:
        whose = listing(f"{each.ref.full_name} ({each.pods:,})" for each in ahead)
    return f" That counts {count(pods, 'Pod')} that {plural(pods, 'is', 'are')} still to come for {whose}."


def _rollout_text(found: RolloutForecast) -> str:
    replicas = found.workload.replicas
    if found.hold:
        return f"It will not finish by itself, as {_HOLDS[found.hold]}."
    if found.doubt:
        risk = f" It may get stuck: {blocked_text(found.blocked)}." if found.blocked else ""
        return f"It is unknown whether the rollout finishes: {doubt_text(found.doubt)}.{risk}"
    if found.blocked:
        when = f"with {found.updated:,} of {count(replicas, 'Pod')} updated" if found.updated else "at once"
        left = (
            "" if found.min_ready == replicas else f" The number of Ready Pods falls to {found.min_ready:,}."
        )
        return f"The rollout gets stuck {when}: {blocked_text(found.blocked)}.{left}"
    fewest, most = found.waves
    if not most:
        return "No new Pod has to start."
    waves = count(most, "wave") if fewest == most else f"{fewest:,} to {most:,} waves"
    reach = f" for {found.updated:,} of {count(replicas, 'Pod')}" if found.workload.partition else ""
    ready = (
        f"at least {count(found.min_ready, 'Pod')} Ready" if found.min_ready else "for a time no Pod Ready"
    )
    return (
        f"The rollout finishes{reach} in {waves}, with {ready} and at most {found.max_pods:,} in all. "
        f"{NOT_KNOWN}"
    )


def room_text(room: Room) -> str:
    new = count(room.new_pods, "new Pod")
    goal = "" if room.required else f"For the maximum of {room.replicas:,}, "
    next_pod = "the next Pod"
    if len(room.growths) > 1:
        goal = "Together, " if room.required else f"For the maximums, which add up to {room.replicas:,}, "
        next_pod = f"the next Pod of {room.blocked_workload}"
    if not room.new_pods:
        return "No new Pod is needed."
    if room.blocked:
        text = f"only {room.fit:,}" if room.fit else "none"
        text += f" of the {new} {'fit' if room.fit > 1 else 'fits'}: {blocked_text(room.blocked, next_pod)}."
        text += f" That may change: {doubt_text(room.doubt, room.new_pods - room.fit)}." if room.doubt else ""
    elif room.doubt:
        text = f"it is unknown whether the {new} {plural(room.new_pods, 'fits', 'fit')}: "
        text += f"{doubt_text(room.doubt, room.new_pods)}."
    else:
        text = f"the {new} {plural(room.new_pods, 'fits', 'fit')}."
    return capital(goal + text) + _ahead_text(room.ahead)


def is_worrying(found: RolloutForecast | Room) -> bool:
    if isinstance(found, RolloutForecast) and (
        found.throttled or found.min_ready == 0 < found.workload.replicas
    ):
        return True
    return found.verdict is not RolloutVerdict.COMPLETES


def cure_text(cure: WorkingStrategy, workload: Workload) -> str:
    if cure.strategy == "Recreate":
        return "Set the strategy to Recreate. It then finishes, but for a time no Pod is Ready."
    setting = "maxUnavailable: 1" if cure.max_surge is None else "maxSurge: 0 and maxUnavailable: 1"
    cost = f"with {cure.min_ready:,} of {count(workload.replicas, 'Pod')} Ready"
    return f"Set {setting}. It then finishes, {cost if cure.min_ready else 'but for a time no Pod is Ready'}."


def cure_words(cure: WorkingStrategy, workload: Workload) -> list[str]:
    """Gives the arguments of the kubectl command that sets this strategy."""
    rolling = {"maxSurge": cure.max_surge, "maxUnavailable": cure.max_unavailable}
    strategy: dict[str, object] = {"rollingUpdate": {k: v for k, v in rolling.items() if v is not None}}
    if cure.strategy == "Recreate":
        strategy = {"type": "Recreate", "rollingUpdate": None}
    patch = {"spec": {"strategy" if workload.kind == "Deployment" else "updateStrategy": strategy}}
    return ["patch", str(workload.ref), "-p", json.dumps(patch, separators=(",", ":"))]


def victims_text(found: RolloutForecast) -> str:
    names = listing((f"{pod.namespace}/{pod.name.partition('+')[0]}" for pod in found.victims), 5)
    return f"To make room, the new Pods may preempt {names}."
