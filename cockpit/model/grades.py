"""Defines the results that students hand in, and the table that is made of them."""

from cockpit.model.exercise import CheckResult
from cockpit.model.record import record


@record
class HandedIn:
    student: str
    result: CheckResult
    file: str


@record
class UngradedFile:
    file: str
    why: str


@record
class Grade:
    """One student's standing in one exercise."""

    best: HandedIn
    results: tuple[HandedIn, ...]  # all that were counted as this student's, the best one too


@record
class Gradebook:
    grades: tuple[Grade, ...]
    ungraded: tuple[UngradedFile, ...]
