"""Works out which changes belong to a release that another tool makes, and what stands in an undo's way.

The release is each watched workload that is created, deleted or given a new Pod template, by these rules:

- If the command is made of helm and kubectl, the change must come while it runs, and Kubernetes must name
  that tool as the writer. For Helm, the workload must not belong to another Helm release than the one named.
- With any other command, such as a script, each change that comes while it runs belongs to the release.
- With no command, the first change begins the release, and its writer may add to it. The same holds under
  --duration for a command that succeeds but changes nothing, such as `git push`.

Other changes are named, but are neither judged nor undone.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import field
from enum import Enum, auto

from cockpit.analysis.guard import GuardResult
from cockpit.analysis.rollout import is_held
from cockpit.kinds import kind_of
from cockpit.model.action import Verb
from cockpit.model.record import record
from cockpit.model.workload import GITOPS_AGENTS, Ref, Workload

# These programs write under their own names, or write nothing.
_NAMED_WRITERS = ("helm", "kubectl")
_NO_WRITERS = ("cd", "echo", "exit", "false", "sleep", "true")


@record
class Released:
    """Holds one workload before and after the release. It is None where it did not exist."""

    ref: Ref
    before: Workload | None
    after: Workload | None
    writers: frozenset[str] = frozenset()

    @property
    def replaces_pods(self) -> bool:
        return self.after is not None and rolls_now(self.after)

    @property
    def is_held(self) -> bool:
        return self.after is not None and bool(self.after.replicas) and not rolls_now(self.after)

    @property
    def can_be_put_back(self) -> bool:
        return bool(self.before and self.after) and Verb.UNDO in kind_of(self.ref).verbs


class Hindrance(Enum):
    """Says why a bad release was not undone."""

    LATER_CHANGE = auto()
    AGENT = auto()
    NO_TEMPLATE = auto()  # The release changed no Pod template that can be put back.
    FAILED = auto()


@record
class ReleaseReport:
    result: GuardResult
    released: tuple[Released, ...] = ()
    put_back: frozenset[Ref] = frozenset()  # These no longer have what the release gave them.
    others: tuple[Ref, ...] = ()  # Someone else changed these meanwhile.
    later: dict[Ref, str] = field(default_factory=dict)  # These writers' changes forbid an undo.
    unprobed: tuple[Ref, ...] = ()
    hindrance: Hindrance | None = None
    undo_commands: tuple[str, ...] = ()  # With these, the user can undo what is left.


def rolls_now(workload: Workload) -> bool:
    """True if a new Pod template would replace Pods of the workload without anybody's help."""
    return workload.replicas > workload.partition and not is_held(workload)


def agent_of(workload: Workload) -> str:
    """Names the GitOps agent or the operator that would put its own Pod template back, if there is one."""
    agent = next((name for name in workload.managers if name in GITOPS_AGENTS), "")
    return agent or (f"the operator of {workload.owner.kind} {workload.owner.name}" if workload.owner else "")


def _template(workload: Workload | None) -> tuple[str, str] | None:
    return (workload.uid, workload.template.digest) if workload else None


def _digest(workload: Workload | None) -> str | None:
    return workload.template.digest if workload else None


class ReleaseTracker:
    """Is shown each change to the watched workloads, in order.

    The first change to a workload may be the release's. A second one never is, since Kubernetes cannot tell
    a second step of the command from a colleague who uses the same tool.
    """

    def __init__(self, before: Iterable[Workload], helm_releases: Mapping[Ref, str], command: str) -> None:
        self._now = {workload.ref: workload for workload in before}
        self._helm_releases, self._words = helm_releases, set(re.findall(r"[\w.-]+", command))
        parts = (part.split() for part in re.split(r"(?<![<>])[;&|\n]+", command))
        programs = {words[0].rpartition("/")[2] for words in parts if words}
        self._names_its_writers = programs <= {*_NAMED_WRITERS, *_NO_WRITERS}
        self._command_runs = bool(command)
        self._awaits_a_release = not command
        self.own: dict[Ref, Released] = {}
        self.others: dict[Ref, Released] = {}
        self.later: dict[Ref, str] = {}  # These are workloads of the release, each with its later writer.

    def command_ended(self, awaits_a_release: bool) -> None:
        """With `awaits_a_release`, the next change begins the release, and its writer may add to it."""
        self._command_runs, self._awaits_a_release = False, awaits_a_release

    def knows(self, ref: Ref) -> bool:
        return ref in self._now

    def see(self, workload: Workload, deleted: bool = False) -> None:
        ref, was = workload.ref, self._now.get(workload.ref)
        is_same = was is not None and was.uid == workload.uid
        if deleted or workload.terminating:
            if is_same:
                del self._now[ref]
                self._note(Released(ref, was, None))
        elif not (was and is_same and workload.generation < was.generation):
            self._now[ref] = workload
            if _template(was) != _template(workload):
                news = set(workload.template_writers) - set(was.template_writers if was else ())
                self._note(Released(ref, was, workload, frozenset(writer.name for writer in news)))

    def see_all(self, workloads: Iterable[Workload]) -> None:
        """Takes a whole list, so what it lacks has been deleted."""
        listed = {workload.ref: workload for workload in workloads}
        for ref in self._now.keys() - listed.keys():
            self.see(self._now[ref], deleted=True)
        for workload in listed.values():
            self.see(workload)

    def _note(self, change: Released) -> None:
        ref, first = change.ref, self.own.get(change.ref)
        if first and first.after is None and self._is_own(change):  # It was deleted in order to be replaced.
            self.own[ref] = Released(ref, first.before, change.after, change.writers)
        elif first:
            self.later[ref] = min(change.writers, default="")
        elif not self._is_own(change):
            self.others[ref] = change
        else:
            self.own[ref] = change
            # Our copy of the template would undo the other's change too.
            if ref in self.others:
                self.later[ref] = min(self.others.pop(ref).writers, default="")
            elif len(change.writers) > 1:
                self.later[ref] = ""

    def _is_own(self, change: Released) -> bool:
        """A deletion names no writer, and nor does a write that only removes fields."""
        if self._command_runs:
            return self._may_be_the_commands(change)
        if not self._awaits_a_release:
            return False
        if not self.own:
            return change.after is not None
        return not change.writers or any(change.writers & each.writers for each in self.own.values())

    def _may_be_the_commands(self, change: Released) -> bool:
        if not self._names_its_writers:
            return True
        named = self._words.intersection(self._helm_releases.values())
        helm_release = self._helm_releases.get(change.ref)
        if "helm" in change.writers and named and helm_release and helm_release not in named:
            return False
        return not change.writers or any(map(self._is_named, change.writers))

    def _is_named(self, writer: str) -> bool:
        """kubectl writes under names such as kubectl-set and kubectl-client-side-apply."""
        parts = writer.split("-")
        return writer in self._words or {parts[0], parts[-1]} <= self._words

    def is_back(self, ref: Ref) -> bool:
        """True if the workload has been changed again, to just what it was before the release."""
        return ref in self.later and _digest(self._now.get(ref)) == _digest(self.own[ref].before)

    def stands(self, ref: Ref) -> bool:
        """True if the workload is as the release left it."""
        return _template(self._now.get(ref)) == _template(self.own[ref].after)

    def within_reach_of_a_command(self) -> dict[Ref, str]:
        """Returns the changes of others that a command such as `helm rollback` might overwrite.

        Those are changes to workloads of the same Helm release, or else of the same tools. If the release
        changed no workload, nothing tells what the command reaches.
        """

        def source(change: Released) -> object:
            workload = change.before or change.after
            return self._helm_releases.get(change.ref) or (workload and workload.managers)

        sources = {source(change) for change in self.own.values()} - {()}
        writers = {writer for change in self.own.values() for writer in change.writers}

        def is_within_reach(change: Released) -> bool:
            if not self.own:
                return True
            # Only a workload that was there before has a known Helm release.
            return source(change) in sources or (change.before is None and bool(change.writers & writers))

        return {
            ref: min(each.writers, default="") for ref, each in self.others.items() if is_within_reach(each)
        }
