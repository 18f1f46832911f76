"""Says why some objects could not be read."""

from cockpit.model.cluster import Unread


def unread_text(unread: Unread) -> str:
    if unread.only_names:
        return f"whether the {unread.resource} that the new Pods name exist, as {_reason(unread)}"
    return _reason(unread)


def _reason(unread: Unread) -> str:
    if unread.partial:
        return f"the files seem to lack some of the cluster's {unread.resource}"
    if unread.not_in_files:
        whose = f" of {unread.namespace}" if unread.namespace else ""
        return f"the files lack the {unread.resource}{whose}"
    where = f"in namespace {unread.namespace}" if unread.namespace else "across the cluster"
    return f"you may not list {unread.resource} {where}"
