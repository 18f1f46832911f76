"""Which build of each program a computer gets. The solver and installer are real; the channel is a folder."""

import hashlib
import io
import json
import tarfile

import pytest

from cockpit.lab import binaries, conda
from cockpit.lab.processes import cannot_run
from cockpit.model.errors import Unreachable

SERVERS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
CONTENTS = {"etcd": ("etcd",), "kubernetes-server": SERVERS, "kubernetes-client": ("kubectl",)}
ARM_KERNEL = "Darwin Kernel Version 23.4.0: root:xnu-10063.101.17~1/RELEASE_ARM64_T6000"
INTEL_KERNEL = "Darwin Kernel Version 23.4.0: root:xnu-10063.101.17~1/RELEASE_X86_64"
COMPUTERS = {
    "Linux": ("Linux", "x86_64", "#1 SMP"),
    "Arm Linux": ("Linux", "aarch64", "#1 SMP"),
    "Arm Mac": ("Darwin", "arm64", ARM_KERNEL),
    "Arm Mac with an Intel Python": ("Darwin", "x86_64", ARM_KERNEL),
    "Intel Mac": ("Darwin", "x86_64", INTEL_KERNEL),
    "SPARC": ("Linux", "sparc", "#1 SMP"),
}


class World:
    """A channel, a PATH and a cache. Each program's text says where it came from."""

    def __init__(self, root, monkeypatch):
        self.channel, self.path, self.cache = root / "channel", root / "path", root / "cache"
        self.monkeypatch, self.said = monkeypatch, []
        self.path.mkdir()
        (self.channel / "noarch").mkdir(parents=True)
        (self.channel / "noarch" / "repodata.json").write_text('{"packages": {}}')
        monkeypatch.delenv("COCKPIT_LAB_BINARIES", raising=False)
        monkeypatch.setenv("PATH", str(self.path))
        monkeypatch.setattr(binaries, "cache_folder", lambda: self.cache)
        monkeypatch.setattr(conda, "CHANNEL", self.channel.as_uri())

    def publish(self, name, version, subdir):
        record = {"name": name, "version": version, "build": "0", "build_number": 0, "subdir": subdir}
        files = {f"bin/{program}": f"{version} {subdir}" for program in CONTENTS[name]}
        paths = [{"_path": file, "path_type": "hardlink"} for file in files]
        files["info/index.json"] = json.dumps(record)
        files["info/paths.json"] = json.dumps({"paths": paths, "paths_version": 1})
        archive = self.channel / subdir / f"{name}-{version}-0.tar.bz2"
        archive.parent.mkdir(exist_ok=True)
        with tarfile.open(archive, "w:bz2") as tar:
            for file, text in files.items():
                entry = tarfile.TarInfo(file)
                entry.size, entry.mode = len(text), 0o755
                tar.addfile(entry, io.BytesIO(text.encode()))
        index = archive.with_name("repodata.json")
        packages = json.loads(index.read_text())["packages"] if index.exists() else {}
        packages[archive.name] = {**record, "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}
        index.write_text(json.dumps({"info": {"subdir": subdir}, "packages": packages}))

    def publish_kubernetes(self, version, subdir):
        self.publish("kubernetes-server", version, subdir)
        self.publish("kubernetes-client", version, subdir)

    def put_on_path(self, *programs):
        for program in programs:
            (self.path / program).write_text("PATH")
            (self.path / program).chmod(0o755)

    def origins(self, computer):
        """Where etcd and the API server come from."""
        system, machine, kernel = COMPUTERS[computer]
        self.monkeypatch.setattr("platform.system", lambda: system)
        self.monkeypatch.setattr("platform.machine", lambda: machine)
        self.monkeypatch.setattr("platform.version", lambda: kernel)
        folder = binaries.locate(None, self.said.append)
        assert len({(folder / program).read_text() for program in SERVERS}) == 1
        return (folder / "etcd").read_text(), (folder / "kube-apiserver").read_text()


@pytest.fixture
def world(tmp_path, monkeypatch):
    made = World(tmp_path, monkeypatch)
    for subdir in ("linux-64", "osx-arm64"):
        for version in ("1.33.4", "1.34.3", "1.37.1"):
            made.publish_kubernetes(version, subdir)
    for subdir in ("linux-64", "osx-64"):
        made.publish("etcd", "3.4.16", subdir)
    made.publish("etcd", "3.7.3", "linux-64")
    return made


@pytest.mark.parametrize(
    ("computer", "origins"),
    [
        ("Linux", ("3.4.16 linux-64", "1.34.3 linux-64")),
        ("Arm Mac", ("3.4.16 osx-64", "1.34.3 osx-arm64")),
        ("Arm Mac with an Intel Python", ("3.4.16 osx-64", "1.34.3 osx-arm64")),
        ("Intel Mac", ("3.4.16 osx-64", "PATH")),
        ("Arm Linux", ("PATH", "PATH")),
        ("SPARC", ("PATH", "PATH")),
    ],
)
def test_each_program_comes_from_the_platform_that_has_it_or_else_from_path(world, computer, origins):
    world.put_on_path(*binaries.PROGRAMS)
    assert world.origins(computer) == origins
    assert (str(world.path / "kube-apiserver") in " ".join(world.said)) == ("PATH" in origins)


def test_a_native_build_comes_before_rosetta(world):
    world.publish("etcd", "3.7.3", "osx-arm64")
    assert world.origins("Arm Mac") == ("3.7.3 osx-arm64", "1.34.3 osx-arm64")


def test_a_platform_without_our_version_gets_the_nearest_later_one(world):
    world.publish("etcd", "3.7.3", "linux-aarch64")
    for version in ("1.20.1", "1.36.2", "1.37.1"):
        world.publish_kubernetes(version, "linux-aarch64")
    assert world.origins("Arm Linux") == ("3.7.3 linux-aarch64", "1.36.2 linux-aarch64")
    assert "kubernetes-server 1.36.2 (linux-aarch64)" in world.said[-1]


@pytest.mark.parametrize(
    ("computer", "on_path", "missing", "advice"),
    [
        ("Intel Mac", (), "kube-apiserver, kube-controller-manager and kube-scheduler", "build them"),
        ("Arm Linux", SERVERS, "etcd", "apt install etcd-server"),
        ("SPARC", ("etcd", *SERVERS[:2]), "kube-scheduler", "kubernetes.io/releases/download"),
    ],
)
def test_a_missing_program_is_named_before_any_download(world, computer, on_path, missing, advice):
    world.put_on_path(*on_path)
    with pytest.raises(Unreachable, match=rf"^the lab needs {missing}: .*{advice}.*--lab-binaries") as raised:
        world.origins(computer)
    assert "network" not in str(raised.value)
    assert not any("fetching" in line for line in world.said)
    assert [entry.name for entry in world.cache.iterdir()] == ["download.lock"]


def test_a_channel_that_cannot_be_read_is_not_taken_for_a_missing_build(world):
    world.put_on_path(*binaries.PROGRAMS)
    (world.channel / "noarch" / "repodata.json").unlink()
    with pytest.raises(Unreachable, match=r"Check the network.*--lab-binaries"):
        world.origins("Linux")


def test_a_failed_download_leaves_a_clean_cache(world):
    (world.channel / "linux-64" / "etcd-3.4.16-0.tar.bz2").unlink()
    with pytest.raises(Unreachable, match=r"cannot fetch.*--lab-binaries"):
        world.origins("Linux")
    assert [entry.name for entry in world.cache.iterdir()] == ["download.lock"]


def test_a_second_start_asks_the_channel_nothing(world):
    first = world.origins("Arm Mac")
    world.channel.rename(world.channel.with_name("gone"))
    assert world.origins("Arm Mac") == first


def test_a_mac_without_rosetta_is_told_how_to_get_it(tmp_path):
    assert "--install-rosetta" in str(cannot_run(tmp_path, OSError(86, "Bad CPU type in executable")))
    assert "osetta" not in str(cannot_run(tmp_path.parent, OSError(13, "Permission denied")))
