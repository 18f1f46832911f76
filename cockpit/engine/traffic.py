"""Chooses where probe and load requests are sent from."""

import shlex
from dataclasses import dataclass, replace

from cockpit.actions.plan import Plan, kubectl
from cockpit.engine.site import Site
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.decode_pod import pod as decode_pod
from cockpit.kube.discovery import require
from cockpit.model.errors import BadInput, NotAllowed
from cockpit.model.probing import VantagePoint
from cockpit.model.text import span, without_secrets
from cockpit.model.workload import Ref
from cockpit.probe import pods
from cockpit.probe.curl import probe_from
from cockpit.probe.run import Run, Vantage
from cockpit.probe.service import Route, names_service, route_to_service, route_to_workload
from cockpit.probe.settings import ProbeSettings
from cockpit.probe.vantage import checked_url, from_here, point, through_api_server
from cockpit.system.tasks import background, set_within


@dataclass(frozen=True)
class Source:
    """A source of requests. One that creates something in the cluster carries the plan to confirm."""

    vantage: Vantage
    settings: ProbeSettings
    plan: Plan | None = None
    workload: Ref | None = None  # whose events may explain a loss


def url_source(target: str, settings: ProbeSettings) -> Source:
    if settings.from_pod or settings.via_proxy:
        raise BadInput("--from and --via-proxy go with svc/NAME; a URL is probed from this machine")
    return Source(from_here(checked_url(target, settings.path), settings), settings)


async def _route(site: Site, target: str | Ref, namespace: str, settings: ProbeSettings) -> Route:
    if isinstance(target, Ref):
        return await route_to_workload(site.client, target, settings.path)
    return await route_to_service(site.client, namespace, target, settings.path)


async def _lab_vantage(site: Site, route: Route, settings: ProbeSettings) -> Vantage:
    assert site.lab
    url = checked_url(await site.lab.service_url(route.namespace, route.service, route.port) + route.path)
    proves = f"Real connections, but the routing delay is the lab's own setting ({site.lab.proxy_delay:g} s)."
    return from_here(url, settings, point(f"{route} through the lab's Service proxy", proves, settings))


async def probe_source(site: Site, target: str | Ref, namespace: str, settings: ProbeSettings) -> Source:
    """`target` is a URL, svc/NAME, or the workload whose Service is wanted."""
    if isinstance(target, str) and not names_service(target):
        return url_source(target, settings)
    route = await _route(site, target, namespace, settings)
    return replace(await _service_source(site, route, settings), workload=route.workload)


async def _require_exec(client: Client, namespace: str, pod: str = "") -> None:
    for verb in ("create", "get"):  # a WebSocket opens with GET
        await require_access(client, verb, Ref("Pod", namespace, pod, "v1"), "exec")


async def _service_source(site: Site, route: Route, settings: ProbeSettings) -> Source:
    client, namespace = site.client, route.namespace
    if settings.from_pod:
        if site.lab:
            raise BadInput("the lab's Pods have no shell, so --from does not work there; leave it out")
        name = settings.from_pod.removeprefix("pod/")
        client.require_writable(f"exec in Pod {name}")
        pod = decode_pod(await require(client, "Pod", namespace, name))
        if pod.phase != "Running":
            raise BadInput(f"cannot probe from Pod {name}: it is {pod.status}")
        await _require_exec(client, namespace, name)
        return Source(lambda run: probe_from(client, pod, route, settings, run), settings)
    why = ""
    if not settings.via_proxy:
        if site.lab:
            return Source(await _lab_vantage(site, route, settings), settings)
        try:
            return await _probe_pod_source(site, route, settings)
        except NotAllowed as refusal:
            why = f"Used because {refusal}."
    await require_access(client, "get", Ref("Service", namespace, "", "v1"), "proxy")
    return Source(through_api_server(client, route, settings, why), settings)


async def _probe_pod_source(site: Site, route: Route, settings: ProbeSettings) -> Source:
    client, name = site.client, pods.new_name("probe")
    client.require_writable("create a probe Pod")
    for verb in ("create", "watch", "delete"):
        await require_access(client, verb, Ref("Pod", route.namespace, "", "v1"))
    await _require_exec(client, route.namespace)
    manifest = pods.probe_pod(name, route, settings)
    lifetime = manifest["spec"]["activeDeadlineSeconds"]

    async def vantage(run: Run) -> None:
        async with pods.running(client, route.namespace, manifest) as pod:
            await probe_from(client, pod, route, settings, run)

    effects = (
        f"Creates a Pod of {settings.image} that sends {settings.rate:g} requests a second to {route.url}.",
        f"It is removed afterwards, and ends by itself after {span(lifetime)}.",
    )
    command = kubectl(
        client,
        route.namespace,
        "run",
        name,
        f"--image={settings.image}",
        "--restart=Never",
        "--",
        "sleep",
        str(lifetime),
    )
    return Source(
        vantage,
        settings,
        Plan("start the prober", f"Pod {route.namespace}/{name}", effects, command, None, opens_round=False),
    )


def _abridged(url: str) -> str:
    """For a command, which is recorded: the dots show that it is not whole."""
    return without_secrets(url) + "?..." * ("?" in url)


async def load_source(site: Site, target: str | Ref, namespace: str, settings: ProbeSettings) -> Source:
    assert settings.duration, "load always has a deadline"
    client, label = site.client, f"load {settings.rate:g}/s"
    pace = f"{settings.rate:g} requests a second for {span(settings.duration)}, kept out of the tally"
    flags = ["--rate", f"{settings.rate:g}", "--duration", f"{settings.duration:g}s"]
    if isinstance(target, str) and not names_service(target):
        url = checked_url(target, settings.path)
        shown, settings = _abridged(str(url)), replace(settings, path=url.path)
        plan = Plan(
            label,
            shown,
            (f"Sends {pace}.",),
            shlex.join(["cockpit", "load", shown, *flags]),
            None,
            opens_round=False,
        )
        return Source(from_here(url, settings), settings, plan)
    route = await _route(site, target, namespace, settings)
    settings = replace(settings, path=route.path)
    if site.lab:
        command = shlex.join(
            ["cockpit", "--lab", "load", f"svc/{route.service}", "--path", route.path, *flags]
        )
        plan = Plan(
            label,
            f"Service {namespace}/{route.service}",
            (f"Sends {route.path} {pace}.",),
            command,
            None,
            opens_round=False,
        )
        return Source(await _lab_vantage(site, route, settings), settings, plan)
    for verb in ("create", "delete"):
        await require_access(client, verb, Ref("Job", namespace, "", "batch/v1"))
    name = pods.new_name("load")
    manifest = pods.load_job(name, route, settings)

    async def vantage(run: Run) -> None:
        async with pods.running(client, namespace, manifest), background() as tasks:
            run.started(VantagePoint(f"Job {name}", ""))
            tasks.start(pods.watch_over(client, namespace, name))
            await set_within(run.stop, settings.duration)

    effects = (
        f"Creates a Job of {settings.image} that sends {route.url} {pace}.",
        "It is removed afterwards.",
    )
    command = kubectl(
        client,
        namespace,
        "create",
        "job",
        name,
        f"--image={settings.image}",
        "--",
        "curl",
        "--rate",
        f"{settings.rate:g}/s",
        f"{_abridged(route.url)}#[1-{round(settings.rate * (settings.duration or 0))}]",
    )
    return Source(
        vantage, settings, Plan(label, f"Job {namespace}/{name}", effects, command, None, opens_round=False)
    )
