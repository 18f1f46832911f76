"""Files with a cluster's data in them are for their owner alone, and hold no password."""

import json
import os
import stat

import pytest

from cockpit.decode.saved.messages import own_words
from cockpit.journal import events
from cockpit.journal.fold import Fold
from cockpit.journal.recording import Recorder, read_recording
from cockpit.model.action import Action, Verb
from cockpit.model.text import without_credentials
from cockpit.model.workload import Ref
from cockpit.present.report.files import ReportSubject, save_report
from cockpit.sources.saved.files import read_files
from cockpit.sources.saved.saving import save
from cockpit.sources.saved.snapshot_file import snapshot_text

IMAGE = "ci:hunter2@registry.example:5000/web:1"


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def assert_private(file):
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "hunter2" not in file.read_text() and "registry.example:5000/web:1" in file.read_text()


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (IMAGE, "***@registry.example:5000/web:1"),
        ("me@corp.example:a/b@c+d=@registry/web@sha256:0a1b", "***@registry/web@sha256:0a1b"),
        ("curl https://token@host/a and app=u:p@host/b", "curl https://***@host/a and app=***@host/b"),
        ("docker://u:a/b@host/web", "docker://***@host/web"),
        ("registry:5000/web:1.2@sha256:0a1b",) * 2,
        ("web:1.2@sha256:0a1b",) * 2,
        ("http://web:8080/users/@me",) * 2,
        ("kubernetes-admin@kubernetes",) * 2,
        ("shop/api-example:6443/me@corp.example",) * 2,
    ],
)
def test_only_credentials_are_hidden(text, kept):
    assert without_credentials(text) == kept == without_credentials(kept)


def test_a_snapshot(tmp_path):
    spec = {"containers": [{"name": "app", "image": IMAGE}]}
    dump, file = tmp_path / "dump", tmp_path / "snapshot"
    dump.write_text(json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec}))
    file.touch(0o644)
    save(file, snapshot_text(read_files([str(dump)], None)))
    assert_private(file)
    assert "hunter2" not in own_words(f'Back-off pulling image "{IMAGE}"')


def test_a_recording_and_its_reports(tmp_path):
    fold, label = Fold(), f'set image "{IMAGE}"'
    with Recorder(tmp_path / "recording") as record:
        for event in (
            events.Opened("lab", Ref("Deployment", "shop", "web")),
            events.WriteBegan(label, IMAGE, action=Action(Verb.SET_IMAGE)),
            events.WriteEnded(label, IMAGE, True),
        ):
            fold.apply(1, event)
            record(1, event)
    save_report(ReportSubject.of(fold), tmp_path)
    assert len(read_recording(tmp_path / "recording").events) == 3
    assert len(list(tmp_path.iterdir())) == 4
    for file in tmp_path.iterdir():
        assert_private(file)
