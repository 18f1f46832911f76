"""Decides which results are one student's, and which of them counts."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from cockpit.model.grades import Grade, HandedIn


def grades_of(results: Iterable[HandedIn]) -> tuple[Grade, ...]:
    by_name = defaultdict[tuple[str, str], list[HandedIn]](list)
    for each in results:
        by_name[name_key(each.student), each.result.exercise].append(each)
    return tuple(
        Grade(max(own, key=_merit), tuple(own)) for key in sorted(by_name) for own in _by_person(by_name[key])
    )


def name_key(student: str) -> str:
    """Upper and lower case, spacing and the two ways to store an accent make no new student."""
    return " ".join(unicodedata.normalize("NFC", student).casefold().split())


def _by_person(results: list[HandedIn]) -> Iterator[list[HandedIn]]:
    """A name is not enough: thirty laptops may all log in as `ubuntu`, and one success would pass them all.

    So results are one person's only if they share a folder, or the moment at which the exercise was started.
    """
    groups: dict[str, list[HandedIn]] = {}
    group_of_start: dict[float, str] = {}
    for each in sorted(results, key=lambda each: each.file):
        group = group_of_start.setdefault(each.result.started, os.path.dirname(each.file))
        groups.setdefault(group, []).append(each)
    yield from groups.values()


def _merit(each: HandedIn) -> tuple[bool, int, float]:
    """The first success counts, since a hint that came after it was no help. Otherwise the best try does."""
    result = each.result
    if result.solved:
        return True, 0, -result.checked_at
    return False, sum(goal.met for goal in result.goals), result.checked_at
