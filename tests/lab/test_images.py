"""Which images the lab can pull, and which names lead to a Service."""

import pytest

from cockpit.lab.net.service_proxy import find_service
from cockpit.lab.node import images

DIGEST = "@sha256:" + "ab" * 32
REAL = {
    "nginx": f"""nginx nginx:1.14.2 nginx:1.16.1 nginx:1.9.1 nginx:1.7.9 nginx:1.27 nginx:1 nginx:latest
        nginx:alpine nginx:stable-alpine nginx:1.25.3-alpine3.18-slim nginx:mainline library/nginx:1.21
        docker.io/library/nginx:1.29.1 docker.io/nginx nginx{DIGEST} nginx:1.25{DIGEST}
        registry.k8s.io/nginx-slim:0.8""",
    "httpd": "httpd httpd:2.4 httpd:2.4.41-alpine httpd:alpine docker.io/library/httpd:2",
    "hpa-example": "registry.k8s.io/hpa-example k8s.gcr.io/hpa-example gcr.io/google_containers/hpa-example",
    "idle": """busybox busybox:1.28 busybox:1.36.1-musl alpine:3.19 registry.k8s.io/pause:3.10 perl:5.34.0
        k8s.gcr.io/pause:2.0 curlimages/curl:8.11.1 ubuntu:22.04 debian:bookworm-slim""",
    "demo": "demo:1.6.0 demo:crash",
}
ABSENT = f"""nginx:1.161 nginx:1.91 nginx:sometag nginx:1.14.2-typo nginx:1.14.99 nginx:9.9.9 nginx:lates
    nginx: ngnix httpd:2.5 httpd:3 busybox:1.288 nginx@sha256:abc example.com/nginx redis hpa-example
    registry.k8s.io/hpa-example:v2 demo demo:9 demo:1.6.0-typo demo:1x6.0 demo{DIGEST}"""


@pytest.mark.parametrize("program", REAL)
def test_the_images_of_courses_have_stand_ins(program):
    found = {reference: images.find(reference) for reference in REAL[program].split()}
    assert [reference for reference, image in found.items() if not image or image.program != program] == []
    assert all(bool(image.stand_in) == (program != "demo") for image in found.values())


def test_a_tag_that_plainly_does_not_exist_is_not_found():
    assert [reference for reference in ABSENT.split() if images.find(reference)] == []
    assert images.why_not_found("nginx:1.161") == "nginx has no tag 1.161"
    assert "stand-ins for nginx, httpd" in images.why_not_found("redis")


def test_a_stand_in_answers_where_the_real_server_would():
    nginx, moved = images.find("nginx"), {"ports": [{"containerPort": 8080}]}
    assert nginx.answers_on(80, {}) and nginx.answers_on(80, moved) and not nginx.answers_on(8080, moved)
    assert nginx.answers_on(8080, moved | {"volumeMounts": [{"mountPath": "/etc/nginx"}]})
    assert not images.find("busybox").answers_on(8080, moved)


def test_arguments_go_to_curl_unless_they_are_a_command():
    curl = images.find("curlimages/curl")
    assert curl.command({"args": ["-s", "web"]}) == ["curl", "-s", "web"]
    assert curl.command({"args": ["http://web"]}) == ["curl", "http://web"]
    assert curl.command({"args": ["sleep", "9"]}) == ["sleep", "9"]


def test_only_a_services_names_and_cluster_ip_lead_to_it():
    services = {
        ("shop", "web"): {"spec": {"clusterIP": "10.96.0.7"}},
        ("shop", "alias"): {"spec": {"type": "ExternalName", "externalName": "localhost"}},
    }
    for host in ("web.shop", "web.shop.svc", "web.shop.svc.cluster.local", "10.96.0.7"):
        assert find_service(services, "other", host) == ("shop", "web")
    assert find_service(services, "shop", "web") == ("shop", "web")
    assert find_service(services, "other", "web") is None
    for host in ("", "alias", "web.invalid", "web.shop.invalid", "10.96.0.8"):
        assert find_service(services, "shop", host) is None
