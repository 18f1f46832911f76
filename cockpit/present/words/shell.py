"""Words what the shell says as it opens, and how to connect another terminal."""

from collections.abc import Sequence

from cockpit.model.text import clean, defused

OTHER_TERMINAL = "To connect another terminal, type this in it:"


def greeting(
    context: str, namespace: str, impersonated: str | None, has_kubectl: bool, elsewhere: Sequence[str]
) -> str:
    as_whom = f", as {clean(impersonated)}" if impersonated else ""
    lines = [
        f"In this shell, kubectl uses {context} and namespace {namespace}{as_whom}.",
        "The cockpit goes on watching. Type exit or press Ctrl-D to go back to it.",
    ]
    if not has_kubectl:
        lines.append("There is no kubectl on your PATH, so install it first.")
    return "\n".join(["", *lines, *other_terminal_texts(elsewhere), ""])


def other_terminal_texts(commands: Sequence[str]) -> list[str]:
    return [OTHER_TERMINAL, *(f"  {defused(command)}" for command in commands)]
