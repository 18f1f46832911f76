"""Every example command, in the manual and in the help, is one that the real parser takes."""

import re
import shlex
import subprocess
from itertools import takewhile
from pathlib import Path

import pytest

from cockpit.cli.main import parse
from cockpit.cli.parsers import module_of, parser_of
from cockpit.engine import COMMANDS
from cockpit.model.errors import BadInput

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "CHANGELOG.md"]
PAGES += sorted(str(page.relative_to(ROOT)) for page in (ROOT / "docs").rglob("*.md"))
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
_OPERATORS = set("|&;<>")
# A mistyped command would parse as the name of a workload, so the examples keep to these.
_WORKLOAD = re.compile(r"web|\w+/[\w-]+|[A-Z]+")


def commands_in(line, program):
    """Gives the arguments of each run of `program` in a line of shell."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars="".join(_OPERATORS))
    lexer.whitespace_split = True
    words = list(lexer)
    for index, word in enumerate(words):
        before = words[index - 1] if index else ";"
        is_program = word == program or word.endswith(f"/bin/{program}")
        if is_program and (set(before) <= _OPERATORS or re.fullmatch(r"if|!|do|then|\w+=.*", before)):
            yield list(takewhile(lambda word: not word or set(word) - _OPERATORS, words[index + 1 :]))


def examples_in(text, program):
    for language, block in _BLOCK.findall(text):
        for line in block.replace("\\\n", " ").splitlines():
            is_command = line.lstrip().startswith("$ ") if language == "console" else True
            if language != "sh":
                is_command &= line.lstrip().removeprefix("$ ").startswith(f"{program} ")
            if is_command and f"{program} " in line:
                yield from commands_in(line.lstrip().removeprefix("$ "), program)


def mentions_in(text, program):
    """A sentence may name only a part of a command, like `cockpit drain --ordered`."""
    for span in re.findall("`([^`]+)`", _BLOCK.sub("", text)):
        if re.match(rf"(\w+=\S+\s+)*{program}\s", span):
            yield from commands_in(span.replace("\n", " ").replace("\\|", "|"), program)


def fault_of(words):
    try:
        args = parse(words)
    except BadInput as error:
        return str(error)
    except SystemExit as leaving:
        return "the parser refuses it" if leaving.code else None
    if not args.command and args.target and not _WORKLOAD.fullmatch(args.target):
        return f"there is no command {args.target}"
    return None


def fault_of_mention(words):
    if words[0] not in COMMANDS and not words[0].startswith("-") and not _WORKLOAD.fullmatch(words[0]):
        return f"there is no command {words[0]}"
    known = parser_of(words[0] if words[0] in COMMANDS else "")._option_string_actions
    unknown = [word for word in words if word.startswith("-") and word != "-" and word not in known]
    return f"there is no flag {unknown[0]}" if unknown else None


def faults_in(text):
    found = [(words, fault_of(words)) for words in examples_in(text, "cockpit")]
    found += [(words, fault_of_mention(words)) for words in mentions_in(text, "cockpit")]
    return [f"cockpit {shlex.join(words)}: {fault}" for words, fault in found if fault]


def missing_targets_in(text):
    targets = set(re.findall(r"(?m)^([\w-]+):(?!=)", (ROOT / "Makefile").read_text()))
    targets |= {f"bench-{file.stem}" for file in (ROOT / "tests" / "benchmarks").glob("*.py")}
    named = [word for words in (*examples_in(text, "make"), *mentions_in(text, "make")) for word in words]
    return [word for word in named if re.fullmatch(r"[a-z][a-z\d_-]*", word) and word not in targets]


@pytest.mark.parametrize("page", PAGES)
def test_a_page_names_only_commands_and_make_targets_that_exist(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    assert faults_in(text) == []
    assert missing_targets_in(text) == []


def test_a_flag_that_a_sentence_names_by_itself_exists():
    known = {flag for command in ("", *COMMANDS) for flag in parser_of(command)._option_string_actions}
    text = _BLOCK.sub("", "".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES))
    named = {span.split()[0] for span in re.findall("`([^`]+)`", text) if span.startswith("--")}
    assert named - known == {"--force-conflicts"}  # That one is Helm's.


@pytest.mark.parametrize("page", PAGES)
def test_the_shell_can_read_every_example(page):
    for language, block in _BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
        if language == "sh":
            read = subprocess.run(["sh", "-n"], input=block, capture_output=True, text=True)
            assert (read.returncode, read.stderr) == (0, ""), block


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_examples_in_a_commands_help_parse(command):
    examples = module_of(command).EXAMPLES[command]
    assert examples
    assert faults_in("".join(f"```sh\ncockpit {example}\n```\n" for example in examples)) == []


@pytest.mark.parametrize(
    "text",
    [
        "```sh\ncockpit chek -A\n```",
        "```sh\ncockpit scale web 3 --replica 3\n```",
        "```sh\nhelm template . | cockpit check \\\n  --nothing > out  # why\n```",
        "```console\n$ cockpit restart web --bake 1m\n```",
        "```sh\n/opt/cockpit/bin/cockpit run 11 --nothing\n```",
        "Run `cockpit drain --nothing`.",
        "Run `cockpit\nnothing`.",
    ],
)
def test_a_wrong_example_is_found(text):
    assert len(faults_in(text)) == 1


def test_a_wrong_make_target_is_found():
    text = "`make bench-nothing`, `make bench-audit` and\n```sh\nmake nothing VERSIONS=1.31  # why\n```"
    assert missing_targets_in(text) == ["nothing", "bench-nothing"]
