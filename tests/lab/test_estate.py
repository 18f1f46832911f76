"""`cockpit lab --estate` beside the lab's other flags. The operator's tutorial tests the estate itself."""

import pytest

from cockpit.cli.main import parse
from cockpit.model.errors import Unreachable
from tests.support import cockpit


def test_a_lab_with_no_screen_may_have_the_estate():
    assert parse(["lab", "--headless", "--estate", "--keep", "course"]).estate


async def test_a_copy_of_a_cluster_gets_no_estate(tmp_path):
    ran = await cockpit("lab", "--headless", "--estate", "-f", tmp_path / "prod.json")
    assert (ran.code, "leave out --estate or -f" in ran.err) == (2, True)


async def test_a_suggested_command_outside_the_labs_shell_points_to_the_running_lab(monkeypatch, capfd):
    monkeypatch.setattr("cockpit.cli.connect._find_lab", lambda: "a running lab")
    args = parse(["check", "--context", "lab"])
    with pytest.raises(Unreachable):
        await args.run(args)
    assert "write --lab in place of --context lab" in capfd.readouterr().err
