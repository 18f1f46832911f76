"""Chooses where probe and load requests are sent from."""

import shlex
from dataclasses import dataclass, replace

from cockpit.actions.plan import kubectl
from cockpit.decode.pods import pod as decode_pod
from cockpit.engine.connection import Connection
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.discovery import require
from cockpit.model.errors import BadInput, NotAllowed
from cockpit.model.probing import VantagePoint, Via
from cockpit.model.text import without_secrets
from cockpit.model.workload import Ref
from cockpit.present.preview import Preview
from cockpit.present.words import traffic_previews
from cockpit.present.words.loss import vantage_point
from cockpit.probe import launch, pods
from cockpit.probe.curl import probe_from
from cockpit.probe.run import Run, Vantage
from cockpit.probe.service import Route, route_to_service, route_to_workload
from cockpit.probe.settings import ProbeSettings, names_service
from cockpit.probe.vantage import checked_url, from_here, through_api_server
from cockpit.system.tasks import background, set_within


@dataclass(frozen=True)
class RequestSource:
    vantage: Vantage
    settings: ProbeSettings
    preview: Preview
    writes: bool = True  # it creates something in the cluster, or is load
    workload: Ref | None = None  # whose events may explain a loss
    path: str = ""  # It is set for a Service, and has no query.


def _probing(vantage: Vantage, settings: ProbeSettings, subject: object) -> RequestSource:
    return RequestSource(
        vantage, settings, traffic_previews.probe(without_secrets(str(subject))), writes=False
    )


def url_probe(target: str, settings: ProbeSettings) -> RequestSource:
    if settings.from_pod or settings.via_proxy:
        raise BadInput("--from and --via-proxy go with svc/NAME; a URL is probed from this machine")
    return _probing(from_here(checked_url(target, settings.path), settings), settings, target)


async def _route(connection: Connection, target: str | Ref, namespace: str, settings: ProbeSettings) -> Route:
    if isinstance(target, Ref):
        return await route_to_workload(connection.client, target, settings.path)
    return await route_to_service(connection.client, namespace, target, settings.path)


async def lab_vantage(connection: Connection, route: Route, settings: ProbeSettings) -> Vantage:
    assert connection.lab
    url = checked_url(
        await connection.lab.service_url(route.namespace, route.service, route.port) + route.path
    )
    where = vantage_point(Via.LAB_PROXY, str(route), settings.keep_alive, delay=connection.lab.proxy_delay)
    return from_here(url, settings, where)


async def probe_source(
    connection: Connection, target: str | Ref, namespace: str, settings: ProbeSettings
) -> RequestSource:
    """`target` is a URL, svc/NAME, or the workload whose Service is wanted."""
    if isinstance(target, str) and not names_service(target):
        return url_probe(target, settings)
    route = await _route(connection, target, namespace, settings)
    return replace(
        await _service_source(connection, route, settings), workload=route.workload, path=route.bare_path
    )


async def _require_exec(client: Client, namespace: str, pod: str = "") -> None:
    for verb in ("create", "get"):  # a WebSocket opens with GET
        await require_access(client, verb, Ref("Pod", namespace, pod, "v1"), "exec")


async def _service_source(connection: Connection, route: Route, settings: ProbeSettings) -> RequestSource:
    client, namespace = connection.client, route.namespace
    if settings.from_pod:
        if connection.lab:
            raise BadInput(
                "the lab's Pods cannot run the prober, so --from does not work there; leave it out"
            )
        name = settings.from_pod.removeprefix("pod/")
        client.require_writable(f"exec in Pod {name}")
        pod = decode_pod(await require(client, "Pod", namespace, name))
        if pod.phase != "Running":
            raise BadInput(f"cannot probe from Pod {name}: it is {pod.status}")
        await _require_exec(client, namespace, name)
        return _probing(lambda run: probe_from(client, pod, route, settings, run), settings, route)
    why = ""
    if not settings.via_proxy:
        if connection.lab:
            return _probing(await lab_vantage(connection, route, settings), settings, route)
        try:
            return await _probe_pod_source(connection, route, settings)
        except NotAllowed as refusal:
            why = str(refusal)
    await require_access(client, "get", Ref("Service", namespace, "", "v1"), "proxy")
    return _probing(through_api_server(client, route, settings, why), settings, route)


async def require_probe_pod_access(client: Client, namespace: str) -> None:
    client.require_writable("create a probe Pod")
    for verb in ("create", "watch", "delete"):
        await require_access(client, verb, Ref("Pod", namespace, "", "v1"))
    await _require_exec(client, namespace)


async def _probe_pod_source(connection: Connection, route: Route, settings: ProbeSettings) -> RequestSource:
    client, name = connection.client, pods.new_name("probe")
    await require_probe_pod_access(client, route.namespace)
    manifest = pods.probe_pod(name, route, settings)
    await launch.create(client, route.namespace, manifest, dry_run=True)
    lifetime = manifest["spec"]["activeDeadlineSeconds"]

    async def vantage(run: Run) -> None:
        async with launch.running(client, route.namespace, manifest) as pod:
            await probe_from(client, pod, route, settings, run)

    preview = traffic_previews.probe_pod(
        Ref("Pod", route.namespace, name), settings.image, settings.rate, route.url, lifetime
    )
    words = ["run", name, f"--image={settings.image}", "--restart=Never", "--", "sleep", str(lifetime)]
    return RequestSource(
        vantage, settings, replace(preview, command=kubectl(client, route.namespace, *words))
    )


def _abridged(url: str) -> str:
    """Replaces a URL's query by dots, because the command that holds it is recorded."""
    return f"{without_secrets(url)}?..." if "?" in url else without_secrets(url)


def _load_from_here(
    vantage: Vantage, settings: ProbeSettings, subject: str, path: str, *words: str
) -> RequestSource:
    assert settings.duration, "load always has a deadline"
    flags = ["--rate", f"{settings.rate:g}", "--duration", f"{settings.duration:g}s"]
    preview = traffic_previews.load(subject, path, settings.rate, settings.duration)
    return RequestSource(vantage, settings, replace(preview, command=shlex.join(["cockpit", *words, *flags])))


def url_load(target: str, settings: ProbeSettings) -> RequestSource:
    url = checked_url(target, settings.path)
    shown, settings = _abridged(str(url)), replace(settings, path=url.path)
    return _load_from_here(from_here(url, settings), settings, shown, "", "load", shown)


async def load_source(
    connection: Connection, target: str | Ref, namespace: str, settings: ProbeSettings
) -> RequestSource:
    if isinstance(target, str) and not names_service(target):
        return url_load(target, settings)
    route = await _route(connection, target, namespace, settings)
    settings = replace(settings, path=route.path)
    if connection.lab is None:
        return await _load_job_source(connection.client, route, settings)
    vantage, subject = await lab_vantage(connection, route, settings), f"Service {namespace}/{route.service}"
    words = ("--lab", "load", f"svc/{route.service}", "--path", route.path)
    return _load_from_here(vantage, settings, subject, route.path, *words)


async def _load_job_source(client: Client, route: Route, settings: ProbeSettings) -> RequestSource:
    assert settings.duration, "load always has a deadline"
    job = Ref("Job", route.namespace, pods.new_name("load"), "batch/v1")
    for verb in ("create", "delete"):
        await require_access(client, verb, replace(job, name=""))
    manifest = pods.load_job(job.name, route, settings)
    await launch.create(client, job.namespace, manifest, dry_run=True)

    async def vantage(run: Run) -> None:
        async with launch.running(client, job.namespace, manifest) as pod, background() as tasks:
            run.started(VantagePoint(f"Job {job.name}", ""))
            tasks.start(launch.watch_over(client, pod))
            await set_within(run.stop, settings.duration)

    preview = traffic_previews.load_job(job, settings.image, route.url, settings.rate, settings.duration)
    urls = f"{_abridged(route.url)}#[1-{round(settings.rate * settings.duration)}]"
    words = [
        "create",
        "job",
        job.name,
        f"--image={settings.image}",
        "--",
        "curl",
        "--rate",
        f"{settings.rate:g}/s",
        urls,
    ]
    return RequestSource(vantage, settings, replace(preview, command=kubectl(client, job.namespace, *words)))
