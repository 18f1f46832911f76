"""What the prober and the load say before they start."""

from dataclasses import replace

from cockpit.model.text import span
from cockpit.model.workload import Ref
from cockpit.present.preview import Preview

_NOT_COUNTED = "The prober does not count these requests."


def probe(subject: str) -> Preview:
    return Preview("start the prober", subject, done="started")


def probe_pod(pod: Ref, image: str, rate: float, url: str, lifetime: float) -> Preview:
    effects = (
        f"Creates a Pod that runs {image} and sends {rate:g} requests a second to {url}.",
        f"It is removed afterwards, and ends by itself after {span(lifetime)}.",
    )
    return replace(probe(pod.full_name), effects=effects)


def _pace(rate: float, to: str, duration: float) -> str:
    requests, where = "request" if rate == 1 else "requests", f" to {to}" if to else ""
    return f"{rate:g} {requests} a second{where} for {span(duration)}"


def load(subject: str, path: str, rate: float, duration: float) -> Preview:
    effects = (f"Sends {_pace(rate, path, duration)}.", _NOT_COUNTED)
    return Preview(f"load {rate:g}/s", subject, effects, "started")


def load_job(job: Ref, image: str, url: str, rate: float, duration: float) -> Preview:
    effects = (
        f"Creates a Job that runs {image} and sends {_pace(rate, url, duration)}.",
        f"{_NOT_COUNTED} The Job is removed afterwards.",
    )
    return replace(load(job.full_name, "", rate, duration), effects=effects)
