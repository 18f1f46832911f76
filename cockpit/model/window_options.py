"""A window's options as people type them."""

import re

from cockpit.model.errors import BadInput
from cockpit.model.quantity import deadline, seconds
from cockpit.model.text import clean
from cockpit.model.window import WindowRules

_FURTHEST_DEADLINE = 366 * 86400


def allowed_outage(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]+/(\*|[a-z0-9.-]+)", name):
        raise BadInput(f'name an allowed outage like NAMESPACE/NAME or NAMESPACE/*, and not "{clean(name)}"')
    return name


def checked_rules(rules: WindowRules) -> WindowRules:
    for name in rules.allowed_outages:
        allowed_outage(name)
    if rules.parallel < 1:
        raise BadInput("the number of nodes at once must be at least 1")
    return rules


def service_path(text: str, namespace: str) -> str:
    """Returns the Service as NAMESPACE/svc/NAME, where the name may end in a port."""
    found = re.fullmatch(r"(?:([a-z0-9-]+)/)?(?i:svc|services?)/([\w.-]+(?::[\w-]+)?)", text)
    if found is None:
        raise BadInput(
            f'name a Service to probe like svc/NAME or NAMESPACE/svc/NAME, and not "{clean(text)}"'
        )
    return f"{found[1] or namespace}/svc/{found[2]}"


def window_deadline(text: str, now: float) -> float:
    """Parses a time of day, a date and time, or a duration from now such as 2h."""
    is_duration = re.fullmatch(r"(\d+(\.\d+)?(ms|[smhd]))+", text.strip())
    until = now + seconds(text) if is_duration else deadline(text)
    if not now < until < now + _FURTHEST_DEADLINE:
        raise BadInput(f'"{clean(text)}" must be a time in the coming year')
    return until
