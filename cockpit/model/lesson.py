"""Holds what a lesson shows beside its narration. None of it is recorded, since it can quote a manifest."""

from cockpit.model.record import record


@record
class ManifestLine:
    within: str  # the object, and the fields that lead to the line
    text: str  # as YAML
    removed: bool = False


@record
class ShownChange:
    """Says how a user would make one of a lesson's changes by hand."""

    command: str
    lines: tuple[ManifestLine, ...] = ()
    made: bool = False  # It is False while the change is still to come.
    for_a_log: str = ""  # This command names the cluster, and quotes no part of a manifest.


@record
class AnswerField:
    """Holds what a student has typed so far: a number, or the digit of one of the choices."""

    choices: tuple[str, ...] = ()
    typed: str = ""

    def after_key(self, key: str) -> "AnswerField | None":
        """Returns None if the key, which is a character or "backspace", is no part of an answer."""
        if key == "backspace":
            return AnswerField(self.choices, self.typed[:-1])
        if len(key) != 1 or key not in "0123456789.,":
            return None
        if self.choices:
            is_a_choice = key.isdigit() and 1 <= int(key) <= len(self.choices)
            return AnswerField(self.choices, key) if is_a_choice else self
        if len(self.typed) >= 9 or (not key.isdigit() and "." in self.typed):
            return self
        return AnswerField((), self.typed + key if key.isdigit() else f"{self.typed or 0}.")
