"""Works out a Pod's status from the state of its containers."""

from collections.abc import Sequence

from cockpit.lab.clock import stamp
from cockpit.lab.node.container import LabContainer
from cockpit.model.record import Json

TERMINAL_PHASES = ("Succeeded", "Failed")


def is_initialized(containers: Sequence[LabContainer]) -> bool:
    return all(container.unblocks_next.is_set() for container in containers if container.role != "main")


def outcome(containers: Sequence[LabContainer]) -> str | None:
    """Return Succeeded or Failed once nothing but sidecars is left to run, and None before that."""
    decisive = [container for container in containers if container.role != "sidecar"]
    failed = [each for each in decisive if each.finished and each.state["terminated"]["exitCode"]]
    if all(container.finished for container in decisive) or any(each.role == "init" for each in failed):
        return "Failed" if failed else "Succeeded"
    return None


def pod_status(pod: Json, containers: Sequence[LabContainer], done: bool) -> Json:
    """Return the Pod's status. Its phase is terminal only when `done` says that every process has ended."""
    main = [container for container in containers if container.role == "main"]
    initialized = is_initialized(containers)
    running = initialized and all(container.runs for container in main)
    phase = (done and outcome(containers)) or ("Running" if running else "Pending")
    status = {
        "phase": phase,
        "observedGeneration": pod["metadata"].get("generation"),
        "conditions": _conditions(pod, containers, phase),
        "containerStatuses": [_container_status(container, initialized) for container in main],
    }
    if early := [container for container in containers if container.role != "main"]:
        status["initContainerStatuses"] = [_container_status(container, False) for container in early]
    return status


def _conditions(pod: Json, containers: Sequence[LabContainer], phase: str) -> list[Json]:
    observed = {condition["type"]: condition for condition in pod["status"].get("conditions", [])}

    def condition(kind: str, holds: bool, reason: str | None = None, message: str | None = None) -> Json:
        before = observed.get(kind, {})
        since = before.get("lastTransitionTime") if before.get("status") == str(holds) else None
        return {
            "type": kind,
            "status": str(holds),
            "lastTransitionTime": since or stamp(),
            "reason": None if holds else reason,  # null clears the field in a patch
            "message": None if holds else message,
        }

    unready = [each.name for each in containers if each.role != "init" and not each.ready]
    gates = [gate["conditionType"] for gate in pod["spec"].get("readinessGates", [])]
    closed = [gate for gate in gates if observed.get(gate, {}).get("status") != "True"]
    why: tuple[str, str | None]
    if phase in TERMINAL_PHASES:
        why = ("PodCompleted" if phase == "Succeeded" else "PodFailed", None)
    elif unready:
        why = ("ContainersNotReady", f"containers with unready status: [{' '.join(unready)}]")
    else:
        why = ("ReadinessGatesNotReady", f"readiness gates not met: [{' '.join(closed)}]")
    return [
        condition("PodReadyToStartContainers", phase not in TERMINAL_PHASES),
        condition("Initialized", is_initialized(containers), "ContainersNotInitialized"),
        condition("Ready", not unready and not closed, *why),
        condition("ContainersReady", not unready, *why),
        condition("PodScheduled", True),
    ]


def _container_status(container: LabContainer, initialized: bool) -> Json:
    state = container.state
    if not initialized and state.get("waiting", {}).get("reason") == "ContainerCreating":
        state = {"waiting": {"reason": "PodInitializing"}}
    status = {
        "name": container.name,
        "image": container.spec["image"] if "waiting" in state else container.image,
        "imageID": f"lab://{container.image}" if container.runs else "",
        "ready": container.ready,
        "started": container.started,
        "restartCount": max(container.runs - 1, 0),
        "state": state,
        "lastState": container.last_state,
    }
    if container.history:
        status["containerID"] = f"lab://{container.history[-1].id}"
    return status
