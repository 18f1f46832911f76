"""Words a scale of several workloads: their previews as one, and what was changed in the end."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from cockpit.model.several import ChosenWorkloads, ScaledPart, WriteResult
from cockpit.model.text import count, listing, plural
from cockpit.model.workload import Ref
from cockpit.present.preview import Preview
from cockpit.present.words.access import unread_text
from cockpit.present.words.expiry import restore_hint
from cockpit.present.words.sentences import capital

NO_DEADLINE_NEEDED = "It has these values already, so it stays as it is and gets no deadline."
HPAS_ACT_LATER = "Each HPA acts on that at its next sync."


def _each_once(texts: Mapping[Ref, Sequence[str]]) -> list[str]:
    """Gives each text once, after the names of those that it is about. One about them all needs no names."""
    about: dict[str, list[Ref]] = defaultdict(list)
    for ref, own in texts.items():
        for text in own:
            about[text].append(ref)
    some = [f"{listing(refs, None)}: {text}" for text, refs in about.items() if len(refs) < len(texts)]
    return some + [text for text, refs in about.items() if len(refs) == len(texts)]


def several_preview(chosen: ChosenWorkloads, previews: Mapping[Ref, Preview], moves_bounds: bool) -> Preview:
    workloads = count(len(previews), "workload")
    warnings = _each_once({ref: preview.warnings for ref, preview in previews.items()})
    if left_out := chosen.left_out:
        they = plural(len(left_out), "It has no replica count, and is", "They have no replica count, and are")
        warnings.append(f"The selector also matches {listing(left_out, None)}. {they} left out.")
    warnings += [f"The selector may match more, but {unread_text(unread)}." for unread in chosen.unread]
    return Preview(
        f"change the HPAs of {workloads}" if moves_bounds else f"scale {workloads}",
        f"{listing(previews, None)} in namespace {chosen.refs[0].namespace}",
        tuple(_each_once({ref: preview.effects for ref, preview in previews.items()})),
        "Each has these values already; nothing to change.",
        warnings=tuple(warnings),
        command=" && ".join(preview.command for preview in previews.values() if preview.command),
    )


def unplannable_text(problems: Mapping[Ref, str]) -> str:
    return "\n".join(["nothing was changed.", *(f"  {ref}: {problem}" for ref, problem in problems.items())])


def written_text(parts: Sequence[ScaledPart], problem: str, restore: str) -> str:
    """`restore` is the command that puts back what was changed for a time."""

    def named(result: WriteResult) -> str:
        return listing((part.ref for part in parts if part.write is result), None)

    made, unknown = named(WriteResult.MADE), named(WriteResult.UNKNOWN)
    lines = [f"Changed {made}."] if made else []
    if failed := named(WriteResult.FAILED):
        # That ending is true of the one workload, but here it would seem to speak of them all.
        lines.append(f"The write for {failed} failed: {problem.removesuffix('; nothing was changed')}")
    if unknown:
        lines.append(f"The write for {unknown} got no clear answer, so look at it: {problem}")
    if untried := named(WriteResult.NOT_TRIED):
        lines.append(f"The cockpit stopped there, and did not change {untried}.")
    if not (made or unknown):
        lines.append("No workload was changed.")
    elif restore:
        lines.append(restore_hint(restore))
    return "\n".join(lines)


def followed_text(ref: Ref, ending: str) -> str:
    return f"{ref}: {capital(ending)}"
