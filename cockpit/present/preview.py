"""Defines what a write tells the user about itself before it is made."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the analysis stays off the start-up path
    from cockpit.analysis.disruption.drain import DrainPlan
    from cockpit.analysis.rollout_forecast.result import RolloutForecast, Room


@dataclass(frozen=True)
class Preview:
    label: str
    subject: str
    effects: tuple[str, ...] = ()
    done: str = "done"
    _: KW_ONLY
    warnings: tuple[str, ...] = ()
    diff: tuple[str, ...] = ()
    command: str = ""  # the kubectl or docker command that does the same
    drain: "DrainPlan | None" = None
    forecast: "RolloutForecast | Room | None" = None
    cure_command: str = ""
    maintain_command: str = ""  # the window that does a drain with no outage
