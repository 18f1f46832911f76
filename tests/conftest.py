import gc
import os
import signal
from contextlib import closing

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("seeded")

CLUSTER_FIXTURES = {"lab", "shared_lab", "bare_lab", "cluster"}
# These take minutes each. Started late, one of them would run on alone while the other workers stand idle.
SLOWEST_FILES = (
    "tests/widgets/test_keys.py",
    "tests/window/test_cut_off.py",
    "tests/docs/test_tutorials.py",
    "tests/drill/test_running.py",
    "tests/drill/test_bundled_exercises.py",
    "tests/cli/test_window.py",
    "tests/rollout/test_guard.py",
    "tests/analysis/test_replacements.py",
    "tests/window/test_oracle.py",
)


def pytest_itemcollected(item):
    if CLUSTER_FIXTURES.intersection(item.fixturenames):
        item.add_marker("cluster")


def pytest_collection_modifyitems(config, items):
    """Parallel workers begin with the slowest files, and end with those that need no cluster."""
    if not hasattr(config, "workerinput"):
        return
    cluster_files = {item.path for item in items if item.get_closest_marker("cluster")}
    slowest_files = {config.rootpath / name for name in SLOWEST_FILES}
    items.sort(key=lambda item: (item.path not in slowest_files, item.path not in cluster_files))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Without the marker no lab can start, in a fixture of any scope or in a child process."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("cluster"):
            patch.setenv("COCKPIT_LAB_BINARIES", "/a-test-that-starts-a-lab-needs-the-cluster-marker")
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Python 3.11's parser breaks if a `__del__` fails while pytest parses a failed test's source.

    That would end the whole run with an internal error, so no garbage is collected meanwhile.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return (yield)
    finally:
        if was_enabled:
            gc.enable()


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keeps the tests away from the user's own labs, kubeconfig and list of changed nodes."""
    home = tmp_path_factory.mktemp("home")
    os.environ["COCKPIT_LAB_HOME"] = str(home / "labs")
    os.environ["XDG_STATE_HOME"] = str(home / "state")
    os.environ["KUBECONFIG"] = str(home / "absent")
    os.environ.pop("KUBERNETES_SERVICE_HOST", None)


@pytest.fixture(scope="session", autouse=True)
def children_spend_less_cpu():
    """The tests start the cockpit hundreds of times and a lab dozens of times, on as few as two cores."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("GOGC", "400")
    os.environ.setdefault("GOMAXPROCS", "1")


@pytest.fixture(scope="session", autouse=True)
def children_hear_signals():
    """Under nohup or `&` they would inherit an ignored signal, but they inherit no handler."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session", autouse=True)
def time_limits_suit_a_busy_machine():
    """These limits are for a slow cluster. A worker that waits for the CPU must not run into them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cockpit.engine.live._FORECAST_SECONDS", 60)
        patch.setattr("cockpit.engine.reader._COUNT_SECONDS", 60)
        patch.setattr("cockpit.kube.client._CONNECT_SECONDS", 60)
        patch.setattr("widgets.key_queue._LONGEST_WAIT", 60)
        patch.setattr("widgets.operations.nodes._LIST_SECONDS", 60)
        yield


class SharedLab:
    """One lab at a time, started when it is asked for."""

    def __init__(self):
        self._running = None

    def get(self):
        from cockpit.lab.handle import LabOptions, start_lab

        self._running = self._running or start_lab(LabOptions(fast=True))
        return self._running

    def close(self):
        if self._running:
            self._running.close()
        self._running = None


@pytest.fixture(scope="module")
def shared_lab():
    with closing(SharedLab()) as shared:
        yield shared


@pytest.fixture
def lab(request, shared_lab):
    """The module's lab, as good as new: a test leaves it so, or is marked `spoils_lab`."""
    failures = request.session.testsfailed
    yield shared_lab.get()
    # A test that failed may not have reached its own cleaning up.
    if request.node.get_closest_marker("spoils_lab") or request.session.testsfailed > failures:
        shared_lab.close()


@pytest.fixture(scope="module")
def bare_lab():
    """The control plane alone, for tests that script their own Nodes, Pods and metrics."""
    from cockpit.lab.handle import LabOptions, start_lab

    with start_lab(LabOptions(fast=True, bare=True)) as running:
        yield running
