"""Reads a pane as a student would, and holds its headline to what is drawn below it.

A check is given only text: it never sees the Snapshot. A headline that it cannot read fails.
"""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from cockpit.present.projector.digits import large

_KINDS = {"█": "●", "░": "○", "▒": "◌", "×": "×", "?": "?"}


def numbers(found):
    return [int(text.replace(",", "")) for text in found.groups() if text and text[0].isdigit()]


def draws_figure(rows, figure):
    """True if the figure stands in the rows, in any of the large sizes."""
    for height in (10, 5, 3):
        shape = large(figure, 1000, height)
        for y, row in enumerate(rows[: len(rows) - len(shape) + 1]):
            for x in range(len(row)):
                if all(rows[y + n].ljust(400).startswith(part, x) for n, part in enumerate(shape)):
                    return True
    return False


def tiles_in(rows):
    """Gives the text of each tile. Blank rows and columns part them, but the smallest have no blank rows."""
    tiles = []
    for blank, group in groupby(rows, lambda row: not row.strip()):
        band = [] if blank else list(group)
        taken = "".join(" " if set(cells) == {" "} else "#" for cells in zip(*band, strict=True))
        for run in re.finditer("#+", taken):
            parts = [row[run.start() : run.end()] for row in band]
            tiles += [part for part in parts if part.strip()] if len(run[0]) <= 2 else ["".join(parts)]
    return tiles


@dataclass
class DrawnNode:
    words: str
    pods: list = field(default_factory=list)  # of each, its mark and its revision


def _nodes_of_table(rows):
    nodes = {}
    for row in rows:
        if found := re.match(r"(\S+) +(?! )((?:none|other|[r\d●○◌×? ])+?)  +(?!other)([a-zRN]{4}.*)", row):
            drawn, revision = nodes.setdefault(found[1], DrawnNode(found[3])), 0
            for label, number, mark in re.findall(r"r(\d+)|(\d*)([●○◌×?])", found[2].replace("other", "r0")):
                revision = int(label or revision)
                drawn.pods += [(mark, revision)] * int(number or 1) if mark else []
    return nodes


def _nodes_of_picture(rows):
    nodes = {}
    for top, row in enumerate(rows):
        for box in re.finditer(r"┏ (.+?) ━*┓", row):
            below = [each[box.start() : box.end()] for each in rows[top + 1 :]]
            foot = next(y for y, each in enumerate(below) if each.startswith("┗"))
            drawn = nodes[box[1]] = DrawnNode(below[foot])
            for tile in tiles_in([each[1:-1] for each in below[:foot]]):
                label = re.search(r"r(\d+)", tile)
                drawn.pods.append((_KINDS[tile[0]], int(label[1]) if label else 0))
    return nodes


def check_spread(answer, rows, pictured):
    nodes, text = (_nodes_of_picture if pictured else _nodes_of_table)(rows), " ".join(rows)
    unplaced = nodes.pop("no node yet", DrawnNode("")).pods
    if answer.startswith("The spread is unknown"):
        assert all("unknown" in node.words for node in nodes.values())
        return
    if found := re.match(r"(\d+) Pods? \w+ Pending", answer):
        assert len(unplaced) == int(found[1]) if pictured else "Why Pending" in text
        return
    assert (not unplaced and "Why Pending" not in text) or " down, " in answer
    if found := re.search(r"for revision (\d+)", answer):
        for node in nodes.values():
            node.pods = [pod for pod in node.pods if pod[1] == int(found[1])]
    counts = {name: sum(mark != "◌" for mark, _ in node.pods) for name, node in nodes.items()}
    leaving = sum(len(node.pods) for node in nodes.values()) - sum(counts.values())
    said = re.search(r"(\d+) (?:Pods? \w+ )?terminating", answer)
    assert (int(said[1]) if said else 0) == leaving
    claim = re.sub(r" \(not counting .*?\)| for revision \d+", "", answer)
    outside = re.search(r"not counting (\d+) on (?:(\d+) other nodes|([^ )]+))", answer)
    if outside and outside[3]:
        assert counts.pop(outside[3]) == int(outside[1])
    elif outside:  # the nodes are not named, so only the total can be checked
        assert int(outside[1]) <= sum(counts.values())
        return
    if " in " in claim or "zone" in claim or re.match(r"Only (east|west) ", claim):
        zones = Counter()
        for name, number in counts.items():
            zones[next(iter(re.findall("east|west", nodes[name].words)), "")] += number
        counts = zones
    _check_counts(claim, counts, nodes)


def _check_counts(claim, counts, nodes):
    used, total = sorted(number for number in counts.values() if number), sum(counts.values())
    if re.fullmatch(r"No Pod is on any node|.* terminating, and no other is left", claim):
        assert not total
    elif found := re.fullmatch(r"(.+) (?:is|are) down, and (\d+) of (\d+) Pods? \w+ on \w+", claim):
        down = [name for name, node in nodes.items() if any(mark == "?" for mark, _ in node.pods)]
        assert found[1] == (down[0] if len(down) == 1 else f"{len(down)} nodes")
        assert all(re.search("stopped|NotReady|deleted", nodes[name].words) for name in down)
        assert (sum(counts[name] for name in down), total) == (int(found[2]), int(found[3]))
    elif found := re.match(r"(?:The only|Both|All (\d+)) Pods? \w+ on ([^;]+)", claim):
        assert counts[found[2]] == total == int(found[1] or (2 if "Both" in claim else 1))
    elif found := re.match(r"(?:Even: )?(\d+) Pods? [oi]n each of (\d+) ", claim):
        each, domains = numbers(found)
        assert used == [each] * domains or not (each or used)
    elif found := re.match(r"(\d+) to (\d+) Pods? on each of (\d+) nodes", claim):
        fewest, most, domains = numbers(found)
        assert len(used) <= domains <= len(counts)
        assert (fewest, most) == (used[0] if len(used) == domains else 0, used[-1])
    elif found := re.fullmatch(r"Only (\S+) counts for the spread, and it has (\d+) Pods?", claim):
        assert counts[found[1]] == total == int(found[2])
    elif found := re.match(
        r"(Uneven|Even enough): (\d+) more Pods? [oi]n (\S+) than [oi]n (\S+); (\d+)", claim
    ):
        assert counts[found[3]] - counts[found[4]] == int(found[2]) and counts[found[3]] == used[-1]
        assert (int(found[2]) > int(found[5])) == (found[1] == "Uneven")
    else:
        found = re.fullmatch(r".*: only (\d+) \w+ of the \d+ that minDomains asks for", claim)
        assert found and len(used) <= int(found[1])


def _pods_of_table(rows):
    """Gives the count of each status by group. A group is a revision's number, 0 for its own, or None."""
    groups, group = defaultdict(Counter), None
    for row in rows:
        if found := re.match(r"Revision (\d+)  |\w+/\S+  ", row):
            group = int(found[1] or 0)
        elif found := re.match(r"  [●○◌×?] \S+ +(not Ready|[\w:/]+)(, orphan|, not its own)?", row):
            unfinished = found[1] not in ("Evicted", "Completed", "Error") and "has stopped" not in row
            groups[None if found[2] else group]["leaving" if "◌" in row else found[1]] += unfinished
    return groups


def _pods_of_picture(rows):
    groups = defaultdict(Counter)
    titles = [y for y, row in enumerate(rows) if re.match(r"\S.*: \d+ Ready", row)]
    for top in titles:
        name, tally = rows[top].split(";")[0].rsplit(": ", 1)
        found = re.match(r"r(\d+) ", name)
        states = Counter({state: int(n) for n, state in re.findall(r"(\d+) ([^,]+)", tally.strip())})
        groups[int(found[1]) if found else None if "owner" in name else 0].update(states)
        # The tiles must agree with their title. The large figure to their left is never 7 cells of one row.
        first = re.findall(r"(?:^|  )([█░▒×?])\1{6,}(?= |$)", rows[top + 1] if top + 1 < len(rows) else "")
        if len(first) == states.total() > 0 and not re.search("[a-z]", rows[top + 1]):
            assert (first.count("█"), first.count("▒")) == (states["Ready"], states["leaving"])
    return groups


def check_rollout(answer, rows, pictured):
    groups, text = (_pods_of_picture if pictured else _pods_of_table)(rows), " ".join(" ".join(rows).split())
    every, others = sum(groups.values(), Counter()), groups.pop(None, Counter())
    down = re.search(r"; (\d+) Pods? \w+ on a node that is down", answer)
    if "pods are out of reach" in text or "not been read" in answer:  # so no Pod may be drawn or counted
        assert not every
        assert not re.search(r"\d+ Ready|Pods? (is|are) Ready", f"{answer} {text}")
        return
    assert (int(down[1]) if down else 0) == every["unconfirmed"]
    if " does not exist" in answer:
        left = re.search(r"has left (\d+)", answer)
        assert not groups and (int(left[1]) if left else 0) == others.total() - others["leaving"]
        assert not ("no owner" in answer and re.search("not its own|another owner", text))
        return
    found = re.match(r"Revision (\d+) ", answer)
    new, old = groups.pop(int(found[1]) if found else 0, Counter()), sum(groups.values(), Counter())
    stray = re.search(r"(\d+) Pods? do\w* not run the template's image", answer)
    if pictured:  # A ReplicaSet has a row for each image, and its template's comes first.
        images = [row for row in rows if row.startswith("rs/")][1:]
        drawn = sum(int(n) for row in images for n in re.findall(r"[:,] (\d+) (?!leaving)", row))
    else:
        drawn = sum(map(int, re.findall(r"! (\d+) Pods? runs? ", text)))
    assert (int(stray[1]) if stray else 0) == drawn
    if found := re.search(r"(\d+) of (\d+) Pods? \w+ Ready|(\d+) Pods? \w+ Ready, and (\d+)", answer):
        ready, wanted = numbers(found)
        assert new["Ready"] == ready and (ready <= wanted) == (found[1] is not None)
    elif found := re.search(r"(\d+) old Pods? \w+ still (serving|there)", answer):
        assert old.total() == int(found[1]) if found[2] == "there" else old.total() >= int(found[1])
    elif "is complete" in answer:
        assert not old.total()
        if wanted := re.search(r"Ready, (\d+) wanted", text):  # the newest revision comes first
            assert new["Ready"] + new["unconfirmed"] >= int(wanted[1])
    elif found := re.search(
        r"is stuck: (its image|a container keeps|a Pod fits|a Pod does not become)?", answer
    ):
        signs = {"its image": "Image", "a container keeps": "Crash|Error", "a Pod fits": "Pending"}
        assert not found[1] or re.search(signs.get(found[1], "not Ready"), " ".join(every)) or down
    else:
        assert "is paused" in answer


def check_budget(answer, rows, pictured):
    text = " ".join(rows)
    spare = re.search(r"(\d+) spare|((?:□ )+)spare", text)
    spare = int(spare[1] or spare[2].count("□")) if spare else 0
    sums = re.findall(r"\d+ healthy − \d+ needed [=→] (\d+) allowed", text)
    if answer.startswith("No budget"):
        assert not sums and "must stay" not in text
        assert ("no Pod" in answer) == ("with no budget" not in text) or not pictured
    elif answer.startswith("Unknown"):
        assert "not yet seen" in text
    elif found := re.match(r"(\d+) budgets", answer):
        names = re.findall(r"(?m)^ *\S+(?::| ) (?:m\w+vailable|\d+ healthy)", "\n".join(rows))
        assert len(names) == int(found[1])
    else:
        found = re.match(r"(?:(\d+) Pods?|No Ready Pod)(?: under the budget)? may be evicted now", answer)
        assert spare == int(found[1] or 0)
        assert sums == [str(spare)] or draws_figure(rows, str(spare))


def check_hpa(answer, rows, pictured):
    text = " ".join(" ".join(rows).split())
    if answer.startswith("No HPA"):
        assert "target" not in text
        return
    move = re.match(r"(?:Probably s|S)cal\w+ (up|down) from (\d+) to (\d+)", answer)
    stay = re.match(r"(?:Probably )?(?:[Ss]taying|[Hh]olding) at (\d+): (.*)", answer)
    current, coming = numbers(move) if move else [int(stay[1])] * 2
    later = re.search(r"If this load holds, it scales \w+ to (\d+)", text)
    assert not later or "olding" in answer
    if pictured:
        shown = int(later[1]) if later else coming
        assert draws_figure(rows, f"{current}→{shown}" if shown != current else str(current))
    gauge = re.search(r"cpu (?:is |was )?(\d+%|<unknown>)", text)
    target = re.search(r"target (?:is )?(\d+)%", text)
    sums = re.search(
        r"Replicas needed: (\d+) Pods? × (\d+)% ÷ (\d+)% = [\d.]+(?:, rounded up to (\d+))?", text
    )
    needed = math.ceil(int(sums[2]) / int(sums[3]) * int(sums[1])) if sums else None
    if sums and not re.search("usable sample|those Pods|against the ratio", text):
        assert (gauge[1], target[1]) == (f"{sums[2]}%", sums[3])
    if move:
        assert (coming > current) == (move[1] == "up")
        assert gauge or re.search(r"above maxReplicas|below minReplicas", text)
        assert (
            needed in (None, coming)
            or re.search("(?i)stabilization|limit|maximum|minimum|Replicas \\d", text)
            or len(rows) < 9
        )
        if told := re.search(r"when cpu was (\d+%)", answer):
            assert told[1] == gauge[1]
    elif "cannot read" in stay[2]:
        assert gauge[1] == "<unknown>"
    elif "close enough" in stay[2]:
        assert abs(int(gauge[1][:-1]) - int(target[1])) <= int(target[1]) / 10 and not sums
    elif found := re.search(r"the load needs (\d+)", stay[2]):
        assert needed in (None, int(found[1])) and int(found[1]) > current
    elif re.search("needs no more|before it scales down", stay[2]):
        assert needed is None or needed < current
    elif "what the load needs" in stay[2]:
        assert needed in (None, current) or "usable sample" in text
    else:
        assert re.search("usable sample|scales up|no step|switches the HPA off|is missing", stay[2])


def _check_bars(rows, totals):
    """Each total has a bar, of which the lost part is its share. It is never rounded away."""
    bars = [bar for bar, _ in groupby(re.search(r"[×█░]{30,}|$", row)[0] for row in rows) if bar]
    assert len(bars) == len(totals)
    for bar, (lost, requests) in zip(bars, totals, strict=True):
        assert ("×" in bar, "█" in bar) == (lost > 0, lost < requests)
        assert abs(bar.count("×") - len(bar) * lost / max(1, requests)) <= 1


def check_probe(answer, rows, pictured):
    text = " ".join(rows)
    titles = [numbers(found) for found in re.finditer(r"(?:: lost |   )([\d,]+) of ([\d,]+)", text)]
    if answer.startswith("Off"):
        assert "lost" not in text
    elif answer.startswith("Requests: "):
        parts = answer.removeprefix("Requests: ").split("; ")
        totals = [numbers(re.search(r"lost ([\d,]+) of ([\d,]+)|$", part)) or [0, 0] for part in parts]
        assert titles == [total for total in totals if total[1]] and "prepare" not in text
        _check_bars(rows, totals)
    elif "No request has been counted" in answer:
        assert not re.search("×.*×|● ●", text)
    else:
        lost, requests = numbers(re.search(r"([\d,]+) of ([\d,]+) requests? \w+ lost", answer))
        if "dead Pods" in answer:
            assert titles[0] == [lost, requests]
            _check_bars(rows, titles)
        elif not pictured:
            assert f"{lost:,} lost (×)" in text
            replies = re.finditer(r"([\d,]+) repl(?:y|ies), ", text)
            assert sum(numbers(found)[0] for found in replies) <= requests - lost
        else:
            earlier = numbers(re.search(r"([\d,]+) earlier|$", rows[-1])) or [0]
            marked = any("×" in row for row in rows[:-1])
            assert earlier[0] <= lost and marked == (lost > earlier[0])
            if "answered" in " ".join(rows[:-1]):
                assert draws_figure(rows[:7], str(lost)) and draws_figure(rows[:7], str(requests - lost))


CHECKS = {
    "HPA": check_hpa,
    "Spread": check_spread,
    "Rollout": check_rollout,
    "PDB": check_budget,
    "Probe": check_probe,
}
