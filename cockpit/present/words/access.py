"""What may not be read."""

from cockpit.model.cluster import Unread


def unread_text(unread: Unread) -> str:
    where = f"in namespace {unread.namespace}" if unread.namespace else "across the cluster"
    return f"you may not list {unread.resource} {where}"
