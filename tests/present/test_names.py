import random

import pytest

from cockpit.present.names import shortened

AWS = [f"ip-10-0-{n}.eu-west-1.compute.internal" for n in ("1-86", "1-186", "2-86")]


@pytest.mark.parametrize(
    ("names", "width", "labels"),
    [
        (AWS, 14, ["ip-10-0-1-86…", "ip-10-0-1-186…", "ip-10-0-2-86…"]),
        (AWS, 10, ["ip-1…1-86…", "ip-…1-186…", "ip-1…2-86…"]),
        (["web-68596fffff-clljz", "web-68596fffff-tngjm"], 12, ["web-68…clljz", "web-68…tngjm"]),
        (["pool-a-general-purpose", "pool-b-general-purpose"], 10, ["pool-a…", "pool-b…"]),
        (["worker", "worker2"], 10, ["worker", "worker2"]),
    ],
)
def test_names_lose_what_they_share(names, width, labels):
    assert list(shortened(names, width).values()) == labels


def test_no_two_names_ever_read_the_same():
    chance = random.Random(13)
    words = ["ip", "10", "0", "pool", "general", "eu-west-1", "a", "b", "compute.internal"]
    for _ in range(500):
        names = {"-".join(chance.choices(words, k=chance.randint(1, 7))) for _ in range(chance.randint(1, 9))}
        width = chance.randint(8, 24)
        labels = shortened(names, width)
        assert len(set(labels.values())) == len(names)
        assert all(len(label) <= width or label == name for name, label in labels.items())
