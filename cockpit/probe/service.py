"""Finds the Service, port and path through which a workload is reached."""

from dataclasses import dataclass, replace

from cockpit.decode import objects as decode
from cockpit.kinds import KINDS
from cockpit.kube.client import Client
from cockpit.kube.discovery import read_workload, require
from cockpit.kube.lists import read
from cockpit.model.errors import BadInput, unknown
from cockpit.model.objects import Service, ServicePort
from cockpit.model.pod import Container, PodSpec
from cockpit.model.selector import Selector, selects
from cockpit.model.workload import Ref
from cockpit.sources.reader import Selection, read_cluster


@dataclass(frozen=True)
class Route:
    namespace: str
    service: str
    port: int
    path: str
    scheme: str = "http"
    selectors: tuple[Selector, ...] = ()  # of the Service and its workloads: our own Pods must match none
    workload: Ref | None = None  # the one behind the Service
    pod_port: str = ""  # of a headless Service, whose name leads straight to the Pods
    service_uid: str = ""

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.service}.{self.namespace}.svc:{self.pod_port or self.port}{self.path}"

    @property
    def bare_path(self) -> str:
        return self.path.partition("?")[0]

    def __str__(self) -> str:
        return f"svc/{self.service}{self.bare_path}"


async def route_to_service(client: Client, namespace: str, target: str, path: str) -> Route:
    """Finds the route to `target`, which is svc/NAME or svc/NAME:PORT."""
    name, _, port = target.partition("/")[2].partition(":")
    raw = await require(client, "Service", namespace, name)
    service = decode.service(raw)
    rolling = tuple(kind.key for kind in KINDS.values() if kind.rolls)
    workloads = (await read_cluster(client, Selection(rolling, namespace))).workloads
    behind = [workload for workload in workloads if selects(service.selector, workload.template.labels)]
    selectors = tuple(workload.selector for workload in behind if workload.selector)
    route = _route(service, behind[0].template.spec if behind else PodSpec(), port, path, selectors)
    return replace(route, workload=behind[0].ref if behind else None, service_uid=raw["metadata"]["uid"])


async def route_to_workload(client: Client, ref: Ref, path: str) -> Route:
    workload = await read_workload(client, ref)
    services = await read(client, "Service", ref.namespace)
    fronting = [s for s in services if workload and s.ports and selects(s.selector, workload.template.labels)]
    if workload is None or not fronting:
        raise BadInput(
            f"no Service selects the Pods of {ref}. Check the Service's selector, "
            "or name another target with --probe."
        )
    service = min(fronting, key=lambda candidate: candidate.name != ref.name)
    return _route(
        service, workload.template.spec, "", path, (workload.selector,) if workload.selector else ()
    )


def _route(service: Service, spec: PodSpec, wanted: str, path: str, selectors: tuple[Selector, ...]) -> Route:
    def probed(port: ServicePort) -> Container | None:
        """Returns the container whose readiness probe listens behind this port."""
        for container in spec.containers:
            numbers = {
                str(container.ports.get(name, name)) for name in (port.target, container.readiness_port)
            }
            if container.readiness_path and len(numbers) == 1:
                return container
        return None

    ports = [port for port in service.ports if wanted in ("", port.name, str(port.port))]
    if not service.ports:
        raise BadInput(f"Service {service.name} has no TCP port to send requests to")
    if not ports:
        raise unknown("TCP port", wanted, (str(p.port) for p in service.ports), f"Service {service.name}")
    port = next(filter(probed, ports), ports[0])
    container = probed(port)
    secure = container.readiness_tls if container else port.port == 443 or port.name == "https"
    path = "/" + (path or (container.readiness_path if container else "")).lstrip("/")
    every = selectors + ((service.selector,) if service.selector else ())
    route = Route(service.namespace, service.name, port.port, path, "https" if secure else "http", every)
    target = next((str(c.ports[port.target]) for c in spec.containers if port.target in c.ports), port.target)
    return replace(route, pod_port=target) if service.headless and target.isdigit() else route
