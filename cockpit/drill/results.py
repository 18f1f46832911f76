"""Writes the file that a student hands in, and reads a heap of them back."""

import json
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from cockpit import __version__
from cockpit.analysis.grading import grades_of, name_key
from cockpit.journal.codec import decoder
from cockpit.model.errors import BadInput
from cockpit.model.exercise import CheckResult
from cockpit.model.grades import Gradebook, HandedIn, UngradedFile
from cockpit.model.text import clean, defused
from cockpit.system.files import MIB, read_at_most, text_of
from cockpit.system.progress import counted
from cockpit.system.user import login_name

FORMAT = 1
LONGEST_NAME = 100
_KIND = "cockpit exercise result"
_MOST_BYTES, _MOST_FILES = MIB, 20_000
_LAST_SECOND = 2**33  # in the year 2242; every platform can show it
_ARCHIVES = (".zip", ".gz", ".tgz", ".tar", ".7z", ".rar", ".eml", ".msg", ".mbox")


def student_name(given: str | None) -> str:
    name = login_name() if given is None else given
    if not clean(name) or len(name) > LONGEST_NAME:
        raise BadInput(f"a result needs the student's name, of 1 to {LONGEST_NAME} characters; see --student")
    return clean(name)


def place_for(given: str, student: str, exercise: str) -> Path:
    """Returns the file to save in. It is asked before the check, so that a mistake costs no waiting."""
    file = Path(os.path.expanduser(given))
    if os.path.isdir(file) or given.endswith(os.sep):
        file /= re.sub(r"[^\w-]+", "_", f"{student}-{exercise}") + ".json"
    if not os.path.isdir(file.parent):
        raise BadInput(f"cannot save the result in {file}: its folder does not exist")
    if not os.access(file.parent, os.W_OK):
        raise BadInput(f"cannot save the result in {file}: you may not write in its folder")
    if os.path.lexists(file) and not (os.path.isfile(file) and os.path.getsize(file) == 0):
        try:
            earlier = read_result(file)
        except BadInput:
            raise BadInput(
                f"{file} exists and is not a result file, so it is left alone; choose another name"
            ) from None
        if (name_key(earlier.student), earlier.result.exercise) != (name_key(student), exercise):
            raise BadInput(
                f"{file} holds the result of {earlier.student} in {earlier.result.exercise}, "
                "so it is left alone; choose another name"
            )
    return file


def save_result(file: Path, student: str, result: CheckResult) -> None:
    """The file is pure ASCII, which no mail program or editor can take for another encoding."""
    head = {"kind": _KIND, "format": FORMAT, "cockpit": __version__, "student": student}
    text = json.dumps({**head, "solved": result.solved, **asdict(result)}, indent=1)
    draft = file.with_name(f".cockpit-{secrets.token_hex(8)}")
    try:
        with draft.open("x", encoding="ascii") as stream:  # The umask says who may read it.
            stream.write(f"{text}\n")
        draft.replace(file)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise BadInput(f"cannot save the result in {file}: {error.strerror}") from None


def read_result(file: Path) -> HandedIn:
    """Raises BadInput with a sentence that calls the file "it"."""
    if os.path.exists(file) and not os.path.isfile(file):  # A pipe would never end.
        raise BadInput("it is not a plain file")
    if file.suffix.lower() in _ARCHIVES:
        raise BadInput("it is an archive or a mail, so unpack it first")
    text = text_of(read_at_most(file, _MOST_BYTES, "it"))
    if not text.strip():
        raise BadInput("it is empty")
    try:
        # Text that was pasted from a mail may have no-break spaces, and line breaks inside its strings.
        raw = json.loads(text.replace("\u00a0", " "), strict=False)
    except (ValueError, RecursionError) as error:
        damage = f"it is a damaged result: its JSON breaks off at line {getattr(error, 'lineno', 1)}"
        raise BadInput(damage if _KIND in text else "it is not a result file") from None
    if not isinstance(raw, dict) or raw.get("kind") != _KIND:
        if isinstance(raw, dict) and {"solved", "goals"} <= raw.keys():
            raise BadInput("it names no student, as it is from `check -o json` and not from `check --save`")
        raise BadInput("it is not a result file")
    if isinstance(version := raw.get("format"), int) and version > FORMAT:
        raise BadInput(f"it has format {clean(version, 20)}, and needs a later cockpit")
    try:
        student, result = clean(decoder(str)(raw["student"]), LONGEST_NAME), decoder(CheckResult)(raw)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        raise BadInput("it is a damaged result: a field is missing or of the wrong type") from None
    result = replace(result, exercise=clean(result.exercise, LONGEST_NAME))
    numbers = (result.tries, result.hints, result.started, result.checked_at)
    is_whole = version == FORMAT and student and result.exercise and result.goals
    if not (is_whole and all(0 <= number < _LAST_SECOND for number in numbers)):
        raise BadInput("it is a damaged result: a field is empty or out of range")
    if raw.get("solved") is not result.solved:
        raise BadInput("it has been changed: its verdict does not agree with its goals")
    return HandedIn(student, result, _shown(file))


def read_gradebook(names: Sequence[str]) -> Gradebook:
    """Every file is either graded or named with the reason."""
    results, ungraded, files = [], [], dict[str, Path]()
    for name in names:
        if not os.path.lexists(name):
            raise BadInput(f"there is no file or folder {clean(name)}")
        for found in _walk(name) if os.path.isdir(name) else [Path(name)]:
            if isinstance(found, UngradedFile):
                ungraded.append(found)
            else:
                files.setdefault(os.path.abspath(found), found)  # It may be named twice.
            if len(files) > _MOST_FILES:
                raise BadInput(f"there are more than {_MOST_FILES:,} files; name the folder of the results")
    for file in counted(list(files.values()), "Reading the results"):
        try:
            results.append(read_result(file))
        except BadInput as error:
            ungraded.append(UngradedFile(_shown(file), str(error)))
    return Gradebook(grades_of(results), tuple(sorted(ungraded, key=lambda each: each.file)))


def _walk(top: str) -> Iterator[Path | UngradedFile]:
    errors: list[OSError] = []
    for folder, inner, names in os.walk(top, onerror=errors.append):
        for name in inner.copy():
            if name.startswith(".") or os.path.islink(Path(folder, name)):
                inner.remove(name)
                why = "it is a hidden or linked folder, which is read only if you name it"
                yield UngradedFile(_shown(Path(folder, name)), why)
        yield from (Path(folder, name) for name in sorted(names))
    for error in errors:
        yield UngradedFile(_shown(error.filename), f"cannot read it: {error.strerror}")


def _shown(file: Path | str) -> str:
    return defused(str(file))
