import copy
import pickle
from dataclasses import FrozenInstanceError, field, replace

import pytest

from cockpit.model.record import record


@record
class Sample:
    name: str
    size: int = 1
    labels: dict[str, str] = field(default_factory=dict)


def test_a_record_is_made_copied_and_matched_as_a_dataclass_is():
    made = Sample("a")
    assert (made.name, made.size, made.labels) == ("a", 1, {})
    assert made.labels is not Sample("a").labels
    assert replace(made, size=2) == Sample(size=2, name="a") != made
    assert pickle.loads(pickle.dumps(made)) == copy.deepcopy(made) == made
    assert Sample.__match_args__ == ("name", "size", "labels")
    with pytest.raises(TypeError, match=r"Sample.*'name'"):
        Sample()


def test_a_record_is_frozen():
    with pytest.raises(FrozenInstanceError):
        Sample("a").size = 2
    with pytest.raises(FrozenInstanceError):
        del Sample("a").size


def test_it_checks_itself_and_hides_a_field_as_a_dataclass_does():
    @record
    class Login:
        tries: int
        token: str = field(default="s3cret", repr=False)

        def __post_init__(self):
            if self.tries < 0:
                raise ValueError("too few")

    for _ in ("the constructor is compiled", "and used again"):
        with pytest.raises(ValueError, match="too few"):
            Login(-1)
    assert repr(Login(1)) == "Login(tries=1)"
