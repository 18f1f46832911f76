"""Makes sentences out of clauses."""

from collections.abc import Iterable


def capital(clause: str) -> str:
    """Capitalises the first word, unless it is a name such as deploy/web."""
    if not clause.partition(" ")[0].rstrip(":,").isalpha():
        return clause
    return clause[:1].upper() + clause[1:]


def sentence(clause: str) -> str:
    return capital(clause) if not clause or clause.endswith((".", "!", "?")) else f"{capital(clause)}."


def sentences(clauses: Iterable[str]) -> str:
    return " ".join(map(sentence, filter(None, clauses)))


def with_command(failure: str, command: str) -> str:
    """Ends the message of a failed write with the command that makes it, unless it ends so already."""
    if failure.endswith(command):
        return failure
    return f"{failure.rstrip('.')}. To make the change yourself, run: {command}"
