"""A slide holds what a class is told at one stop of a scenario, and what the screen then shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rich.text import Text

from cockpit.analysis.audit.finding import Finding
from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.window.plan import WindowPlan
from cockpit.drill.steps import PLAN, ScenarioStep
from cockpit.model.snapshot import Guide, Snapshot
from cockpit.present.audit import finding_lines
from cockpit.present.lesson import manifest_lines, remember_lines
from cockpit.present.panes.guide import Asides
from cockpit.present.plans import drain_lines
from cockpit.present.simulation.terminal import simulation_lines, tuning_lines
from cockpit.present.window_plan import window_plan_lines
from cockpit.present.words.lesson import PLAN_SHOWN

_CHECKS = ("assert", "compare")  # they take no time, and change nothing on the screen


@dataclass(frozen=True)
class Slide:
    guide: Guide
    pane: str = ""  # its name in lower case
    full: bool = False
    held: Snapshot | None = None  # The screen stays on this, which is also what the narration quotes.
    asides: Asides = field(default_factory=Asides)
    plan: DrainPlan | WindowPlan | None = None
    findings: Sequence[Finding] | None = None
    simulation: Simulation | None = None
    excerpts: Sequence[Sequence[str]] = ()  # the lines of YAML, for each object
    remember: Sequence[str] = ()

    @property
    def exhibit(self) -> str:
        """Returns the title of what the slide shows in place of the panes, or "" if it shows the panes."""
        if self.excerpts:
            return "Manifest"
        if self.remember:
            return "Remember"
        if self.simulation:
            return "Simulation"
        if self.plan:
            return "Plan"
        return "" if self.findings is None else "Audit"

    def lines(self, width: int) -> list[Text]:
        """Draws the slide's exhibit."""
        if self.excerpts:
            return manifest_lines(self.excerpts, width)
        if self.remember:
            return remember_lines(self.remember, width)
        if self.simulation and (tuning := self.simulation.tuning):  # What is new must not be below the edge.
            untuned = simulation_lines(replace(self.simulation, tuning=None), width)
            return [*tuning_lines(self.simulation, tuning, width), Text(), *untuned]
        if self.simulation:
            return simulation_lines(self.simulation, width)
        if isinstance(self.plan, WindowPlan):
            return window_plan_lines(self.plan, None, "", width)
        if self.plan:
            return drain_lines(self.plan, width)
        return [] if self.findings is None else finding_lines(self.findings, width)


def with_plans_shown(steps: Sequence[ScenarioStep]) -> list[ScenarioStep]:
    """Adds a stop after each `plan-drain` whose plan the scenario does not show by itself."""
    told = []
    for index, step in enumerate(steps):
        told.append(step)
        if step.verb == "plan-drain":
            following = next((s for s in steps[index + 1 :] if s.verb not in _CHECKS), step)
            if following.options.get("show") != PLAN:
                told.append(ScenarioStep("say", step.place, {"text": PLAN_SHOWN, "show": PLAN}))
    return told


def slide_count(steps: Sequence[ScenarioStep]) -> int:
    """Counts the steps as the screen does: one for each narration, and one for the end."""
    return sum(step.narrates for step in with_plans_shown(steps)) + 1
