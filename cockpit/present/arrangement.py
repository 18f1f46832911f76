"""Arranges the panes in rows, and shares out the screen's height by what each pane has to show."""

from collections.abc import Collection, Mapping, Sequence

from cockpit.model.record import record


@record
class Row:
    panes: Mapping[str, int]  # by name, with each one's share of the width
    weight: float = 1  # its claim on lines that are scarce, or spare


@record
class Need:
    least: int
    wants: int
    more: float = 0  # lines that it can use beyond those, once every pane has what it wants


def rows_for(wide: bool, probing: bool) -> list[Row]:
    hpa, rollout = Row({"HPA": 1}, 1.4), Row({"Rollout": 1}, 1.3)
    rest = [Row({"Probe": 1}, 0.9), Row({"Timeline": 1}, 0.5 if wide else 0.25)]
    if not wide:
        return [Row({"HPA": 1}, 1.3), Row({"Spread": 1}), rollout, Row({"PDB": 1}, 0.7), *rest]
    if probing:
        rest = [Row({"Probe": 6, "Timeline": 5})]
    return [hpa, Row({"Spread": 7, "PDB": 3}), rollout, *rest]


def rows_of(chosen: Collection[str], wide: bool) -> list[Row]:
    """Arranges only the panes that a lesson uses. They keep the order of their keys.

    Each has a row to itself if there are few. Otherwise a narrow pane stands beside a wide one.
    """
    weights = {"HPA": 1.2, "Timeline": 0.6}
    rows = {name: Row({name: 1}, weights.get(name, 1)) for name in chosen}
    for left, right in (("Rollout", "Probe"), ("Spread", "PDB"), ("HPA", "Timeline")):
        if wide and len(rows) > 2 and left in rows and right in rows:
            rows[left] = Row({left: 3, right: 2}, rows[left].weight)
            del rows[right]
    return list(rows.values())


def widths(row: Row, width: int) -> dict[str, int]:
    shares = sum(row.panes.values())
    given = {name: width * share // shares for name, share in row.panes.items()}
    given[next(iter(given))] += width - sum(given.values())
    return given


def heights(rows: Sequence[Row], needs: Mapping[str, Need], height: int) -> list[int]:
    """Each line goes to the row that has the fewest for its weight, among those that have a use for it."""
    of_row = [[needs[name] for name in row.panes] for row in rows]
    least = [max(need.least for need in row) for row in of_row]
    given = list(least)
    wanted = [max(need.wants for need in row) for row in of_row]
    usable = [max(need.wants + need.more for need in row) for row in of_row]
    every = range(len(rows))
    for _ in range(height - sum(given)):
        takers = [i for i in every if given[i] < wanted[i]] or [i for i in every if given[i] < usable[i]]
        given[min(takers or [every[-1]], key=lambda i: (given[i] - least[i] + 1) / rows[i].weight)] += 1
    return given
