"""These forms take the options of a new window, and what a window needs before it can be resumed."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from cockpit.engine import Amendments, Resumption
from cockpit.model.errors import BadInput
from cockpit.model.quantity import seconds, typed_count
from cockpit.model.text import clean, utc
from cockpit.model.window import Expect, WindowOptions, Work
from cockpit.model.window_options import allowed_outage, checked_rules, service_path, window_deadline
from widgets.dialogs.ask import Form

_GATE = "gate command"
_HOW_TO_FILL = (
    'Set "expect" to reboot or nothing; if it is empty, the window watches for a restart. A gate command '
    'must exit 0 before each node. Set "until" to a time like 05:30 or 2h, and "rebalance" to yes or no.'
)
_OPTIONS_NOTE = (
    "The command runs once each node is empty, with the node's name in $COCKPIT_NODE. With no command, "
    f"you do the work by hand. {_HOW_TO_FILL} Name Services like shop/svc/web, and outages like shop/api "
    "or shop/*, with spaces between them."
)
RESUME_NOTE = f"A command is never stored in the cluster, so type each one that is missing. {_HOW_TO_FILL}"


def options_form(options: WindowOptions, namespace: str) -> Form[WindowOptions]:
    async def accept(typed: dict[str, str]) -> WindowOptions:
        rules = replace(
            options.rules,
            parallel=typed_count(typed["nodes at once"]),
            allowed_outages=tuple(typed["allowed outages"].split()),
        )
        return replace(
            options,
            rules=checked_rules(rules),
            work=Work.COMMAND if typed["command"] else Work.BY_HAND,
            command=typed["command"],
            timeout=seconds(typed["longest wait"]),
            services=tuple(service_path(text, namespace) for text in typed["Services to probe"].split()),
            expect=_expect(typed),
            gates=_gates(typed),
            until=_until(typed),
            rebalance=_rebalances(typed),
        )

    values = {
        "command": options.command,
        "Services to probe": " ".join(options.services),
        "nodes at once": str(options.rules.parallel),
        **_shared_values(options),
    }
    return Form("The window's options", _OPTIONS_NOTE, values, accept)


def resume_form(
    options: WindowOptions,
    given: Amendments,
    note: str,
    propose: Callable[[Amendments], Awaitable[Resumption]],
) -> Form[Resumption]:
    """`options` are the window's own, and `given` holds what the user has said of its nodes so far."""

    async def accept(typed: dict[str, str]) -> Resumption:
        if missing := [n for n, gate in enumerate(options.gates, 1) if not (gate or typed[f"{_GATE} {n}"])]:
            raise BadInput(f"Type {_GATE} {missing[0]} again. To go on without it, type: true")
        amendments = replace(
            given,
            skip=tuple(typed["nodes to skip"].split()),
            done=tuple(typed["nodes that are done"].split()),
            command=given.command if typed["command"] == options.command else typed["command"],
            gates=_gates(typed),
            expect=_expect(typed),
            timeout=seconds(typed["longest wait"]),
            until=_until(typed),
            allowed_outages=tuple(map(allowed_outage, typed["allowed outages"].split())),
            rebalance=_rebalances(typed),
        )
        return await propose(amendments)

    values = {
        "command": options.command,
        **_shared_values(options),
        "nodes to skip": " ".join(given.skip),
        "nodes that are done": " ".join(given.done),
    }
    return Form("Resume the window", note, values, accept)


def _shared_values(options: WindowOptions) -> dict[str, str]:
    gates: Sequence[str] = (*options.gates, "")  # The last field takes one more.
    return {
        **{f"{_GATE} {number}": gate for number, gate in enumerate(gates, 1)},
        "expect": "" if options.expect is Expect.UNSURE else options.expect,
        "until": utc(options.until) if options.until and options.until > time.time() else "",
        "longest wait": f"{options.timeout / 60:g}m",
        "allowed outages": " ".join(options.rules.allowed_outages),
        "rebalance": "yes" if options.rebalance else "no",
    }


def _gates(typed: dict[str, str]) -> tuple[str, ...]:
    return tuple(text for name, text in typed.items() if name.startswith(_GATE) and text)


def _expect(typed: dict[str, str]) -> Expect:
    word = typed["expect"].casefold()
    if word not in ("", Expect.REBOOT, Expect.NOTHING):
        raise BadInput(f'Expect must be reboot, nothing or empty, and not "{clean(word)}".')
    return Expect(word or Expect.UNSURE)


def _until(typed: dict[str, str]) -> float | None:
    return window_deadline(typed["until"], time.time()) if typed["until"] else None


def _rebalances(typed: dict[str, str]) -> bool:
    word = typed["rebalance"].casefold()
    if word not in ("", "no", "yes"):
        raise BadInput(f'Rebalance must be yes or no, and not "{clean(word)}".')
    return word == "yes"
