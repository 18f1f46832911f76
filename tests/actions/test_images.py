import pytest

from cockpit.model.errors import BadInput
from cockpit.model.image import repository, require_valid

DIGEST = "sha256:" + "ab" * 32
VALID = {  # with its repository
    "demo": "demo",
    "docker.io/library/demo:1.6.0": "demo",
    "index.docker.io/team/demo:V_1-rc.2": "team/demo",
    "localhost:5000/a__b/c--d.e:latest": "localhost:5000/a__b/c--d.e",
    "Registry.Example.com/demo": "Registry.Example.com/demo",
    f"[::1]:5000/demo:1@{DIGEST}": "[::1]:5000/demo",
    "demo:5000": "demo",
}
INVALID = {  # with the part that is named
    "Demo:1": "its name",
    "demo:": "its tag",
    "demo:1:2": "its tag",
    "demo:-1": "its tag",
    "demo:1.6.1,": "its tag",
    "demo:" + "1" * 129: "its tag",
    "demo:é": "its tag",
    ":1.6.1": "its name",
    "team//demo": "its name",
    "demo-": "its name",
    "demo@sha256:abc": "its digest",
    "https://example.com/demo": "the scheme",
    "example.com:port/demo": "its registry",
    "ab" * 32: "ID",
    "a" * 300: "longer than 255",
}


@pytest.mark.parametrize("image", VALID)
def test_a_valid_reference_has_one_repository_however_it_is_spelled(image):
    require_valid(image)
    assert repository(image) == VALID[image]


@pytest.mark.parametrize("image", INVALID)
def test_an_invalid_reference_is_refused_with_its_fault(image):
    with pytest.raises(BadInput, match=INVALID[image]):
        require_valid(image)
