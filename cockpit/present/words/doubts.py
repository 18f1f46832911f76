"""Why the fate of new Pods cannot be told, for a drain's replacements and an HPA's replicas alike."""

from cockpit.analysis.doubts import Cause, Doubt
from cockpit.model.text import plural
from cockpit.present.words.access import unread_text


def doubt_text(doubt: Doubt, pods: int = 1) -> str:
    name, it, its = doubt.name, plural(pods, "it", "them"), plural(pods, "its", "their")
    match doubt.cause:
        case Cause.UNREAD:
            assert doubt.unread
            return unread_text(doubt.unread)
        case Cause.UNKNOWN_OWNER:
            return f"the cockpit does not know what this {name} does when a Pod is evicted"
        case Cause.FINALIZER:
            return f"the old Pod keeps the name until the finalizer {name} is removed"
        case Cause.EXIT_CODE:
            return f"whether {its} Job fails depends on the exit code"
        case Cause.FAILURES_OF_INDEX:
            return f"{its} Job may have no retry left for that index (backoffLimitPerIndex)"
        case Cause.ADMISSION:
            return f"{name} judges new Pods, and could not be asked with a dry run"
        case Cause.WEBHOOK_MAY_BE_SILENT:
            return f"the webhook {name} may have to admit {it}, and may have lost its last Ready Pod by then"
        case Cause.SIBLING_NOT_READY:
            return f"{its} StatefulSet first waits for {name}, which is not Ready"
        case Cause.OTHER_SCHEDULER:
            return f"the scheduler {name} places {it}, by rules of its own"
        case Cause.RESOURCE_CLAIMS:
            gets = plural(pods, "it gets", "they get")
            return f"{gets} devices through resource claims, and the cockpit does not read devices"
        case Cause.NEW_VOLUME:
            return f"{plural(pods, 'it needs', 'each needs')} a volume that is not bound yet"
        case Cause.UNMOUNTED_VOLUME:
            return f"a volume names a {name} that does not exist, and an injected container may mount it"
        case Cause.SHARED_VOLUME:
            return f"another Pod uses the claim {name}, which attaches to one node at a time"
        case Cause.NODE_IS_DOWN:
            return f"the node {name} is down, but the scheduler may send {it} there"
        case Cause.NEW_NODE:
            return f"no node has room, but {name} runs here, so a new node is probably added"
        case Cause.CONTESTED:
            return "that depends on which Pod is scheduled first, and where"
        case Cause.CONTESTED_QUOTA:
            return f"another workload's replacement may take what is left of quota {name}"
        case Cause.PREEMPTION:
            return f"{plural(pods, 'it', 'they')} may preempt Pods of a lower priority"
        case Cause.OTHER_CONTROLLER:
            return f"the cockpit does not know how a {name} makes and replaces its Pods"
        case Cause.OTHER_NODES:
            return "the nodes that it should run on are not the ones that have its Pods now"
        case Cause.OLD_POD_STRANDED:
            return f"it waits for {name} to stop, and that Pod's node is down"
        case Cause.ALREADY_UNREADY:
            return f"{name} has that template already, and is not Ready"
        case Cause.UNSEEN_FLOOR:
            return f"{name} may be about to get more Pods, and the cockpit cannot see how large they are"
        case Cause.TOO_SLOW:
            return (
                f"the forecast took more than {name}. On the command line, --dry-run waits until it is done"
            )
        case Cause.READ_FAILED:
            return name
