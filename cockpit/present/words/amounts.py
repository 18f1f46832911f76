"""CPU and memory, rounded for a glance, in the units that a manifest uses."""

from cockpit.model.text import span

_MEBIBYTE = 2**20


def cpu_text(millicores: float) -> str:
    return f"{millicores:.0f}m" if abs(millicores) < 10_000 else f"{millicores / 1000:.1f} cores"


def memory_text(size: float) -> str:
    mebibytes = size / _MEBIBYTE
    return f"{mebibytes:.0f}Mi" if abs(mebibytes) < 1024 else f"{mebibytes / 1024:.1f}Gi"


def age_text(seconds: float) -> str:
    """To the minute at most, so that a screen at rest has little to redraw."""
    if seconds < 60:
        return "<1 min"
    if seconds < 3600:
        return f"{seconds // 60:.0f} min"
    return span(seconds // 3600 * 3600 if seconds < 172800 else seconds)
