"""What may not be read."""

from cockpit.model.cluster import Unread


def unread_text(unread: Unread) -> str:
    if unread.not_in_files:
        return f"the files lack the {unread.resource}" + (
            f" of {unread.namespace}" if unread.namespace else ""
        )
    where = f"in namespace {unread.namespace}" if unread.namespace else "across the cluster"
    return f"you may not list {unread.resource} {where}"
