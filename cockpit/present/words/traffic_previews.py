"""What the prober and the load say before they start."""

from dataclasses import replace

from cockpit.model.text import span
from cockpit.model.workload import Ref
from cockpit.present.words.previews import Preview


def probe(subject: str) -> Preview:
    return Preview("start the prober", subject, done="started")


def probe_pod(pod: Ref, image: str, rate: float, url: str, lifetime: float) -> Preview:
    effects = (
        f"Creates a Pod of {image} that sends {rate:g} requests a second to {url}.",
        f"It is removed afterwards, and ends by itself after {span(lifetime)}.",
    )
    return replace(probe(pod.full_name), effects=effects)


def _pace(rate: float, duration: float) -> str:
    return f"{rate:g} requests a second for {span(duration)}, kept out of the tally"


def load(subject: str, path: str, rate: float, duration: float) -> Preview:
    effect = " ".join(filter(None, ["Sends", path, f"{_pace(rate, duration)}."]))
    return Preview(f"load {rate:g}/s", subject, (effect,), "started")


def load_job(job: Ref, image: str, url: str, rate: float, duration: float) -> Preview:
    effects = (
        f"Creates a Job of {image} that sends {url} {_pace(rate, duration)}.",
        "It is removed afterwards.",
    )
    return replace(load(job.full_name, "", rate, duration), effects=effects)
