"""Says what the prober and the load will do."""

from dataclasses import replace

from cockpit.model.text import span
from cockpit.model.workload import Ref
from cockpit.present.preview import Preview
from cockpit.present.words.amounts import rate_text

_NOT_COUNTED = "The prober does not count these requests."


def probe(subject: str) -> Preview:
    return Preview("start the prober", subject, done="started")


def probe_pod(pod: Ref, image: str, rate: float, url: str, lifetime: float) -> Preview:
    effects = (
        f"Creates a Pod that runs {image} and sends {rate_text(rate)} to {url}.",
        f"It is removed afterwards, and ends by itself after {span(lifetime)}.",
    )
    return replace(probe(pod.full_name), effects=effects)


def load(subject: str, path: str, rate: float, duration: float) -> Preview:
    where = f" to {path}" if path else ""
    effects = (f"Sends {rate_text(rate)}{where} for {span(duration)}.", _NOT_COUNTED)
    return Preview(f"load {rate:g}/s", subject, effects, "started")


def load_job(job: Ref, image: str, url: str, rate: float, duration: float) -> Preview:
    effects = (
        f"Creates a Job that runs {image} and sends {rate_text(rate)} to {url} for {span(duration)}.",
        f"{_NOT_COUNTED} The Job is removed afterwards.",
    )
    return replace(load(job.full_name, "", rate, duration), effects=effects)
