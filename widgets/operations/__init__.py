"""What each operation key asks and does."""

import asyncio
from contextlib import suppress

from widgets.operations.conversation import Cancelled
from widgets.operations.looking import LookingOperations
from widgets.operations.nodes import NodeOperations
from widgets.operations.traffic import TrafficOperations
from widgets.operations.workload import WorkloadOperations


class Operations(TrafficOperations, WorkloadOperations, NodeOperations, LookingOperations):
    async def run(self, name: str) -> None:
        if self.asking:
            return
        self.asking = mine = asyncio.current_task()
        try:
            with suppress(Cancelled):
                await getattr(self, name)()
        finally:
            if self.asking is mine:
                self.release()
