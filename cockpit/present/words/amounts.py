"""Words amounts of CPU, memory, time and requests, rounded so that they can be read at a glance."""

from cockpit.model.text import span

_MEBIBYTE = 2**20


def cpu_text(millicores: float) -> str:
    return f"{millicores:.0f}m" if abs(millicores) < 10_000 else f"{millicores / 1000:.1f} cores"


def memory_text(size: float) -> str:
    mebibytes = size / _MEBIBYTE
    return f"{mebibytes:.0f}Mi" if abs(mebibytes) < 1024 else f"{mebibytes / 1024:.1f}Gi"


def age_text(seconds: float) -> str:
    """Rounds an age to minutes or more, so that a screen at rest has little to redraw."""
    if seconds < 60:
        return "<1 min"
    if seconds < 3600:
        return f"{seconds // 60:.0f} min"
    return span(seconds // 3600 * 3600 if seconds < 172800 else seconds)


def rate_text(rate: float) -> str:
    return f"{rate:g} {'request' if rate == 1 else 'requests'} a second"
