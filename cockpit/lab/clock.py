"""Writes times as the Kubernetes API does."""

import time
from datetime import UTC, datetime


def stamp(at: float | None = None, precision: str = "seconds") -> str:
    moment = datetime.fromtimestamp(time.time() if at is None else at, UTC)
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")
