"""Says how evenly a workload's Pods are spread, and shows the working of each spread constraint."""

from collections.abc import Mapping

from cockpit.analysis.spread import Spread
from cockpit.analysis.topology import Skew
from cockpit.model.objects import HOSTNAME
from cockpit.model.text import count, listing, plural
from cockpit.present.words.placement import domain_word


def spread_answer(state: Spread, silent: set[str], labels: Mapping[str, str]) -> str:
    """Sums the spread up in one sentence. `labels` has each node's name as it is shown."""
    used = {name: pods for name, pods in state.pods_by_node.items() if pods}
    if down := sorted(silent & used.keys()):
        pods = sum(used[name] for name in down)
        nodes = labels.get(down[0], down[0]) if len(down) == 1 else count(len(down), "node")
        where = f"{plural(pods, 'is', 'are')} on {plural(len(down), 'it', 'them')}"
        share = f"{pods} of {count(sum(used.values()), 'Pod')}"
        return f"{nodes} {plural(len(down), 'is', 'are')} down, and {share} {where}"
    if state.pending:
        return f"{count(len(state.pending), 'Pod is', 'Pods are')} Pending, with no node to run on"
    if not used:
        return "No Pod is on any node"
    total = sum(used.values())
    worst = max((s for s in state.skews if s.counts), key=lambda s: s.skew - s.rule.max_skew, default=None)
    if len(used) == 1 and not (worst and worst.skew > worst.rule.max_skew):
        (name,) = used
        pods_are = (
            "The only Pod is" if total == 1 else "Both Pods are" if total == 2 else f"All {total:,} Pods are"
        )
        return f"{pods_are} on {labels.get(name, name)}"
    if worst:
        mixed = bool(worst.rule.match_label_keys) and sum(worst.counts.values()) < total
        return _skew_answer(worst, labels, " for the new revision" if mixed else "")
    fewest, most = min(state.pods_by_node.values()), max(used.values())
    nodes = count(len(state.pods_by_node), "node")
    if fewest == most:
        return f"Even: {count(most, 'Pod')} on each of {nodes}"
    return f"{fewest} to {count(most, 'Pod')} on each of {nodes}; no constraint spreads them"


def _skew_answer(skew: Skew, labels: Mapping[str, str], scope: str) -> str:
    rule, counts = skew.rule, skew.counts
    where = "on" if rule.key == HOSTNAME else "in"
    allowed = f"{count(rule.max_skew, 'is', 'are')} {'allowed' if rule.hard else 'the aim'}"
    verdict = ("Uneven" if skew.skew > rule.max_skew else "Even enough") + scope
    if len(counts) < rule.min_domains:
        return f"{verdict}: only {_domains(skew)} of the {rule.min_domains} that minDomains asks for"
    fullest, emptiest = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    if len(counts) == 1:
        domain = labels.get(fullest, fullest)
        return f"Only {domain} counts for the spread, and it has {count(counts[fullest], 'Pod')}{scope}"
    if not skew.skew:
        return f"Even{scope}: {count(skew.floor, 'Pod')} {where} each of {_domains(skew)}"
    more = count(skew.skew, "more Pod")
    pair = f"{where} {labels.get(fullest, fullest)} than {where} {labels.get(emptiest, emptiest)}"
    return f"{verdict}: {more} {pair}; {allowed}"


def _domains(skew: Skew) -> str:
    return count(len(skew.counts), domain_word(skew.rule.key))


def skew_sum(skew: Skew) -> str:
    counted = " (this revision's Pods)" if skew.rule.match_label_keys else ""
    subtraction = f"fullest {skew.skew + skew.floor} − emptiest {skew.floor} = {skew.skew}"
    return f"Skew by {domain_word(skew.rule.key)}{counted}: {subtraction}; maxSkew is {skew.rule.max_skew}."


def skew_details(skew: Skew) -> list[str]:
    rule, counts = skew.rule, {True: "do not count", False: "still count"}
    pods = listing((f"{number} in {name}" for name, number in skew.counts.items()), 4)
    details = [
        f"Pods counted: {pods or 'none'}. Terminating Pods are left out.",
        "DoNotSchedule: a Pod that would exceed maxSkew stays Pending."
        if rule.hard
        else "ScheduleAnyway: the scheduler aims for maxSkew, but may exceed it.",
        f"Nodes that the Pod's affinity rules out {counts[rule.honor_affinity]}. "
        f"Nodes whose taints keep it out {counts[rule.honor_taints]}.",
    ]
    if rule.match_label_keys:
        details.append(f"Only Pods with the same {listing(rule.match_label_keys)} count.")
    if len(skew.counts) < rule.min_domains:
        details.append(f"With fewer than minDomains ({rule.min_domains}), the emptiest counts as 0.")
    return details
