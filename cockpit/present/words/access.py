"""Says why some objects could not be read."""

from collections.abc import Iterable
from dataclasses import replace

from cockpit.model.cluster import Unread
from cockpit.model.text import listing


def unread_text(unread: Unread) -> str:
    if unread.only_names:
        return f"whether the {unread.resource} that the new Pods name exist, as {_reason(unread)}"
    return _reason(unread)


def if_they_exist_text(unseen: Iterable[Unread]) -> str:
    """Gives the condition on which new Pods start, and why it could not be checked."""
    kinds = sorted(set(unseen), key=lambda unread: unread.resource)
    names = listing((unread.resource for unread in kinds), None)
    if len({replace(unread, resource="") for unread in kinds}) == 1:
        why = _reason(replace(kinds[0], resource=names))
    else:
        why = listing(map(_reason, kinds), None)
    return f"if the {names} that the new Pods name exist, but {why}"


def _reason(unread: Unread) -> str:
    if unread.partial:
        return f"the files seem to lack some of the cluster's {unread.resource}"
    if unread.not_in_files:
        whose = f" of {unread.namespace}" if unread.namespace else ""
        return f"the files lack the {unread.resource}{whose}"
    where = f"in namespace {unread.namespace}" if unread.namespace else "across the cluster"
    return f"you may not list {unread.resource} {where}"
