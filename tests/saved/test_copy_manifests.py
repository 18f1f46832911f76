"""What a snapshot trims must be filled in again, or the copy's API server refuses the object."""

import pytest

from cockpit.lab.copy.manifests import creatable


@pytest.mark.parametrize("ports", [{}, {"ports": [{"port": 5432}]}])
def test_an_external_name_service_gets_a_name_and_no_cluster_ip(ports):
    saved = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "db", "namespace": "shop"},
        "spec": {"type": "ExternalName", **ports},
    }
    assert creatable(saved, {}, ())["spec"] == {**saved["spec"], "externalName": "stand-in.invalid"}
