"""Describes the controllers that make Pods: whether they replace an evicted Pod, and with what."""

from enum import Enum, StrEnum, auto

from cockpit.model.needs import NamedObject
from cockpit.model.record import record
from cockpit.model.workload import Template


class FailureAction(StrEnum):
    """The actions are spelled as in a Job's Pod failure policy."""

    COUNT = "Count"
    IGNORE = "Ignore"
    FAIL_JOB = "FailJob"
    FAIL_INDEX = "FailIndex"


@record
class JobRules:
    failed: int = 0
    backoff_limit: int = 6
    backoff_limit_per_index: int | None = None
    on_eviction: tuple[FailureAction, ...] = (FailureAction.COUNT,)  # several where the exit code decides
    cron_job: str = ""  # This is the name of the CronJob that made the Job.


class DryRun(Enum):
    """Says how the server answered a dry run of a new Pod from the template."""

    NOT_SENT = auto()
    ACCEPTED = auto()  # the template is then the Pod as the server would store it
    ONLY_OVER_QUOTA = auto()  # the last check of all, and one that the old Pod's leaving may cure
    REFUSED = auto()


@record
class PodMaker:
    uid: str
    template: Template
    makes_pods: bool = True  # not once it is deleted, suspended or done
    node_name: str = ""  # set in its template, which passes the scheduler by
    claim_templates: tuple[str, ...] = ()
    one_by_one: bool = False  # it makes a Pod only once those with lower ordinals are Ready
    first_updated: int = 0  # Pods with a lower ordinal come back as they were
    job: JobRules | None = None
    dry_run: DryRun = DryRun.NOT_SENT
    refusal: str = ""
    is_resident: bool = False  # Its Pods stay on their nodes, so no new one has to be admitted.
    needs: tuple[NamedObject, ...] = ()  # Its template names these objects. Those that are found are dropped.

    @property
    def unasked(self) -> bool:
        return self.makes_pods and not self.is_resident and self.dry_run is DryRun.NOT_SENT
