"""Describes an object that holds a change with a deadline."""

from cockpit.model.expiry import Expiry, Values
from cockpit.model.record import record
from cockpit.model.workload import Ref


@record
class Restorable:
    ref: Ref
    uid: str
    expiry: Expiry
    now: Values
    metrics_changed: bool = False

    @property
    def changed_since(self) -> Values:
        before, after = self.expiry.before, self.expiry.after
        return {path: value for path, value in self.now.items() if value not in (before[path], after[path])}
