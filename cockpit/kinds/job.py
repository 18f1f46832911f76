"""A Job runs its Pods until enough of them have succeeded."""

from cockpit.kinds.base import WorkloadKind


class Job(WorkloadKind):
    name = "Job"
    plural = "jobs"
    api_version = "batch/v1"
    runs_to_completion = True
