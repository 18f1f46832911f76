import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keeps the tests away from the user's own labs, kubeconfig and list of changed nodes."""
    home = tmp_path_factory.mktemp("home")
    os.environ["COCKPIT_LAB_HOME"] = str(home / "labs")
    os.environ["XDG_STATE_HOME"] = str(home / "state")
    os.environ["KUBECONFIG"] = str(home / "absent")
    os.environ.pop("KUBERNETES_SERVICE_HOST", None)


@pytest.fixture(scope="module")
def lab():
    from cockpit.lab.handle import LabOptions, start_lab

    with start_lab(LabOptions(fast=True)) as running:
        yield running


@pytest.fixture(scope="module")
def bare_lab():
    """The control plane alone, for tests that script their own Nodes, Pods and metrics."""
    from cockpit.lab.handle import LabOptions, start_lab

    with start_lab(LabOptions(fast=True, bare=True)) as running:
        yield running
