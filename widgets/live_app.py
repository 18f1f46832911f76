"""On a live cluster, the screen also has the keys that act."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.events import Key
from textual.screen import Screen

from cockpit.engine import OPERATIONS, LiveEngine
from cockpit.model.action import Verb
from cockpit.model.errors import CockpitError
from cockpit.model.history import ChangedNode, NodeChange
from cockpit.probe.settings import TrafficOptions
from widgets import keys
from widgets.app import Cockpit
from widgets.dialogs.base import Dialog, Page
from widgets.operations.conversation import Cancelled, Conversation
from widgets.progress_line import showing_progress

if TYPE_CHECKING:
    from cockpit.drill.exercise_session import ExerciseSession
    from cockpit.drill.scenario import Scenario
    from widgets.dialogs.what_if import RoomFor
    from widgets.operations.exercise import ExerciseKeys
    from widgets.operations.lesson import Lesson
    from widgets.operations.maintain import MaintainKey
    from widgets.operations.overview import OverviewKey


class LiveCockpit(Cockpit):
    engine: LiveEngine

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space,right", "step"),
        Binding("left", "review"),
        Binding("y", "work_is_done"),
        Binding("x", "stop_window"),
        Binding("p", "pause_or_probe"),
        *(Binding(key.key, key.action) for key in keys.EXERCISE_KEYS),
    ]

    def __init__(
        self,
        engine: LiveEngine,
        traffic: TrafficOptions,
        projector: bool = False,
        light: bool = False,
        scenario: "Scenario | None" = None,
        namespace: str | None = None,
        all_namespaces: bool = False,
        exercise: "ExerciseSession | None" = None,
    ) -> None:
        super().__init__(engine, projector, light)
        self._traffic, self._scenario, self._namespace = traffic, scenario, namespace
        self._all_namespaces, self._exercise = all_namespaces, exercise
        self._lesson: Lesson | None = None
        self._talk = Conversation(self, engine, traffic, self._start_lesson)

    def on_mount(self) -> None:
        self.engine.lend_terminal_with(self.lend_terminal)
        self.call_after_refresh(self.engine.widen)
        self.call_after_refresh(self._follow_cluster_window)
        self.run_worker(self._begin(), group="begin")

    def _follow_cluster_window(self) -> None:
        from cockpit.engine import follow_window_for_banner  # It stays off the start-up path.

        self.run_worker(follow_window_for_banner(self.engine, self.note_cluster_window), group="banner")

    async def _begin(self) -> None:
        if left := await self._left_from_earlier_runs():
            from cockpit.present.plans import changed_node_lines

            await self.push_screen_wait(
                Page("Left from an earlier run", lambda _: changed_node_lines(left, self.engine.now()))
            )
        if self._exercise:
            try:
                await self._exercise_keys().open(self._exercise, probe=not self._traffic.at_once)
            except CockpitError as error:
                self.notify(str(error), severity="error", timeout=20, markup=False)
        if self._scenario:
            nothing_else = not self.engine.snapshot.target.name
            await self._teach(self._scenario, then_exit=nothing_else)
            if nothing_else:
                return
        if not self.engine.snapshot.target.name:
            self._overview_key().keep_to(None if self._all_namespaces else self.engine.namespace)
            await self._operate("overview")
        if self._traffic.at_once:  # The user may leave the overview for another pane before a workload's.
            await self.engine.until(lambda snapshot: snapshot.target.name, None)
            await self._talk.until_nobody_asks()  # The user's first key may have been quicker.
            await self._operate(Verb.PROBE)

    async def _left_from_earlier_runs(self) -> list[ChangedNode]:
        """Leaves out the nodes that a window holds, since to uncordon one of those would be bad advice."""
        if not (left := await self.engine.read.still_changed()):
            return []
        from cockpit.engine import window_for_banner

        status = await window_for_banner(self.engine.connection)
        if status is None or status.window is None:
            return left
        held = status.window.has_cordoned
        return [each for each in left if not (each.state is NodeChange.CORDONED and held(each.node))]

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        yield from super().get_system_commands(screen)
        if self._lesson:  # its steps act on the workload that is on screen
            return
        if self.exercise_bar.view:
            for key in keys.EXERCISE_KEYS:
                yield SystemCommand(key.help, f"key {key.label}", partial(self.run_action, key.action))
            close = partial(self.action_exercise, "exercise-close")
            yield SystemCommand("Close the exercise", "your work stays in the cluster", close)
        for name, operation in OPERATIONS.items():
            if entry := operation.palette:
                yield SystemCommand(entry.title, entry.help, partial(self.action_operate, name))

    def _start_lesson(self, scenario: "Scenario") -> None:
        self.run_worker(self._teach(scenario), group="lesson")

    async def _teach(self, scenario: "Scenario", then_exit: bool = False) -> None:
        from widgets.operations.lesson import Lesson

        self._lesson = Lesson(self._talk)
        try:
            await self._lesson.run(scenario, self._namespace)
        except Cancelled:
            pass
        except CockpitError as error:
            self.failure = error if then_exit else None
            self.notify(str(error), severity="error", timeout=20, markup=False)
        self._lesson = None
        if then_exit:
            self.exit()

    async def wind_down(self) -> None:
        """Lets a running scenario put everything back, and ends the watch, after the screen has closed."""
        if self.engine.snapshot.watch:
            self._overview_key().end_watch()
        if self._lesson:
            await self._lesson.wind_down()
        if self.exercise_bar.view:
            await self._exercise_keys().wind_down()

    def mode(self) -> str:
        return "not live" if self.held else super().mode()

    def hints(self, width: int) -> Text:
        if self._lesson:
            return self._lesson.hints(width)
        can_stop_nodes = self.engine.can_stop_nodes
        if self.engine.guarded and not (self.shows_window or self.shows_watch):
            mark = Text(" The guard is on; quitting ends it. ", "bold reverse")
            return Text.assemble(mark, keys.footer(width - len(mark), can_stop_nodes))
        if self.shows_watch:
            return keys.watch_footer(width)
        if (view := self.exercise_bar.view) and not self.shows_window:
            return keys.exercise_footer(width, view.checking is not None, can_stop_nodes)
        return (
            keys.window_footer(self.engine.snapshot.window, width)
            if self.shows_window
            else keys.footer(width, can_stop_nodes)
        )

    def help_lines(self, width: int) -> list[Text]:
        if not self.engine.lab:  # Its kubeconfig is the one that a user cannot know.
            return super().help_lines(width)
        from widgets.operations.shell import other_terminal_lines

        return [*super().help_lines(width), Text(), *other_terminal_lines(self.engine, width)]

    def _overview_key(self) -> "OverviewKey":
        from widgets.operations.overview import OverviewKey

        return self._talk.kept(OverviewKey)

    def _exercise_keys(self) -> "ExerciseKeys":
        from widgets.operations.exercise import ExerciseKeys

        return self._talk.kept(ExerciseKeys)

    def action_exercise(self, name: str) -> None:
        if self.exercise_bar.view and not self._lesson:
            self.action_operate(name)

    def _maintain_key(self) -> "MaintainKey":
        from widgets.operations.maintain import MaintainKey

        return self._talk.kept(MaintainKey)

    def action_work_is_done(self) -> None:
        if self.shows_window:
            self._maintain_key().say_work_is_done()

    def action_stop_window(self) -> None:
        if self.shows_window and self._maintain_key().is_running:
            self.action_operate("stop-window")

    def action_pause_or_probe(self) -> None:
        if self.shows_window and self._maintain_key().is_running:
            self._maintain_key().pause()
        else:
            self.action_operate(Verb.PROBE)

    def on_key(self, event: Key) -> None:
        """While a lesson waits for an answer, the digits go to it and not to the panes."""
        key = event.character if event.character and event.is_printable else event.key
        if self._lesson and len(self.screen_stack) == 1 and self._lesson.takes_key(key):
            event.prevent_default()

    def action_step(self) -> None:
        if self._lesson:
            self._lesson.forward()

    def action_review(self) -> None:
        if self._lesson:
            self._lesson.back()

    def room_finder(self) -> "RoomFor | None":
        workload = self.engine.snapshot.objects.workload
        return partial(self.engine.room_for, workload) if workload else None

    def action_what_if(self) -> None:
        if self._lesson:
            self._lesson.go_live()
        super().action_what_if()

    async def action_back(self) -> None:
        if self._lesson and self._lesson.reviewing:
            self._lesson.leave_review()
            return
        if self._lesson and self._lesson.stage.at_rest:
            self.run_worker(self._lesson.end(), group="lesson")
        alone = self.shows_window and not self.engine.snapshot.target.name
        alone |= self.shows_watch and self.watch_pane.leads_back_to_overview and not self.watch_pane.filter
        at_rest = self._board.zoomed is None and self.focused is None
        if not self._lesson and (alone or (at_rest and self._talk.came_from_overview)):
            self.action_operate("overview")
        else:
            await super().action_back()

    def keys_must_wait(self) -> bool:
        if len(self.screen_stack) > 1 and (isinstance(self.screen, Dialog) or not self._talk.in_overview):
            return super().keys_must_wait()
        return self._talk.asking is not None or super().keys_must_wait()

    def action_operate(self, name: str, nodes: Sequence[str] = ()) -> None:
        if self._lesson:
            if name == "maintain":  # a lesson may have a window of its own under way
                return
            self._lesson.go_live()
        if turn := self._talk.take_turn():  # at once, so that the next key of a burst already waits
            self.run_worker(self._operate(name, turn, nodes), group="operations")

    async def _operate(self, name: str, turn: object = None, nodes: Sequence[str] = ()) -> None:
        from widgets.operations.dispatch import open_dialog  # the dialogs stay off the start-up path

        if not (turn := turn or self._talk.take_turn()):
            return
        try:
            async with showing_progress(self):
                await open_dialog(self._talk, OPERATIONS[name], nodes)
        except Cancelled:
            pass
        except CockpitError as error:
            self.notify(str(error), severity="error", timeout=10, markup=False)
        finally:
            self._talk.end_turn(turn)
