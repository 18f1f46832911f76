"""Says what an operator does in a drain or a window, and what is waited for."""

from cockpit.analysis.disruption.operator_health import HealthQuestion, Unhealthy
from cockpit.analysis.disruption.operators import HealthSign, Opens, Operator
from cockpit.analysis.disruption.pod_plan import Mover
from cockpit.present.words.sentences import capital

_OPENINGS = {
    Opens.AFTER_SWITCHOVER: "once the cordon has made it switch over to another instance",
    Opens.ONCE_VOLUMES_DETACH: "once the node's volumes have detached and have a healthy replica elsewhere",
    Opens.WHEN_HEALTHY: "when it finds that the data is safe without this Pod",
    Opens.BY_ITS_OWN_RULES: "by rules of its own",
}


def keeper_text(operator: Operator) -> str:
    return f"{operator.name} keeps the budget, and opens it {_OPENINGS[operator.opens]}"


def no_successor_text(operator: Operator) -> str:
    return f"waiting will not help: {operator.name} has no other instance to switch over to"


def successor_advice(operator: Operator) -> str:
    return f"ask {operator.name} for a second instance, in the database's own resource"


def overlap_text(operator: Operator) -> str:
    return f"The Pod has several budgets now, and cannot be evicted until {operator.name} has left it one."


def mover_text(mover: Mover) -> str:
    name = mover.operator.name
    if mover.was_asked:
        return f"{name} refuses the eviction, and then moves the Pod itself"
    return f"there is no answer from {name}'s webhook, which decides whether the machine moves or stops"


def moving_text(operator: Operator) -> str:
    return f"{operator.name} has been asked to move the Pod, and has not finished yet."


def _subject_text(question: HealthQuestion) -> str:
    subject = question.subject
    return subject.full_name if subject.name else f"the volumes in {subject.namespace}"


def _cannot_see_text(question: HealthQuestion) -> str:
    return f"The cockpit cannot see whether {question.operator} calls {_subject_text(question)} healthy"


def unseen_health_text(answer: Unhealthy) -> str:
    return f"{_cannot_see_text(answer.question)}, and no plan told of that: {answer.found}."


def unhealthy_text(answer: Unhealthy) -> str:
    question, subject, what = answer.question, answer.question.subject, _subject_text(answer.question)
    if answer.is_unread:
        return f"{_cannot_see_text(question)}, so the window goes only by its Pods and budgets."
    if question.sign is HealthSign.ROLE_LABELS:
        return f"{what} does not yet have one Pod labelled as its master and all the others as replicas."
    if question.sign is HealthSign.BLOCKING_BUDGETS:
        return f"Ceph is still recovering: Rook keeps the blocking budget {subject.namespace}/{answer.found}."
    return f"{capital(question.operator)} does not call {what} healthy: {answer.found}."
