"""Random HPAs and traces, and Pods that follow a replica count with none of the simulator's code."""

import math
from dataclasses import dataclass
from random import Random

from cockpit.analysis.simulation.setup import Setup
from cockpit.decode.autoscalers import autoscaler
from cockpit.model.trace import Trace
from tests.analysis.hpa.scripted_hpas import cpu_metric

REQUEST = 100  # millicores, which is also the load that fills a Pod
AVERAGE = {"type": "AverageValue", "averageValue": "60"}
PODS_METRIC = {"type": "Pods", "pods": {"metric": {"name": "hits"}, "target": AVERAGE}}
EXTERNAL_METRIC = {"type": "External", "external": {"metric": {"name": "queue"}, "target": AVERAGE}}


def random_spec(random: Random, durations, others):
    def rules():
        policies = [
            {"type": unit, "value": random.choice(values), "periodSeconds": random.choice(durations)}
            for unit, values in random.sample(
                [("Pods", (1, 2, 4)), ("Percent", (30, 100))], random.randint(1, 2)
            )
        ]
        window = random.choice([0, *durations])
        return {
            "policies": policies,
            "selectPolicy": random.choice(["Max", "Min"]),
            "stabilizationWindowSeconds": window,
        }

    metric = random.choice([cpu_metric(random.choice([40, 50, 70, 90]))] * 3 + others)
    spec = {"minReplicas": random.randint(1, 2), "maxReplicas": random.randint(6, 12), "metrics": [metric]}
    if random.random() < 0.6:
        spec["behavior"] = {"scaleUp": rules(), "scaleDown": rules()}
    return spec


def setup_of(spec, settings, startup, delay):
    raw = {
        "metadata": {"name": "web"},
        "spec": {**spec, "scaleTargetRef": {"kind": "Deployment", "name": "web"}},
    }
    return Setup(autoscaler(raw), REQUEST, startup, delay, settings, REQUEST)


def random_trace(random: Random, rows, holds):
    at, steps = 0, []
    for row in range(rows):
        steps.append((at, random.choice([190, 260, 280, 410, 590] if row % 2 else [0, 30, 90, 170, 260])))
        at += random.choice(holds)
    return Trace.of("random", steps, dated=False)


@dataclass
class Member:
    ready_at: float
    gone_at: float = math.inf


class World:
    def __init__(self, trace, setup):
        self.trace, self.setup = trace, setup
        self.members = [Member(-math.inf) for _ in range(setup.needs(trace.loads[0]))]

    @property
    def living(self):
        return [member for member in self.members if member.gone_at == math.inf]

    def scale(self, now, replicas):
        for member in self.living[replicas:]:
            member.gone_at = now
        self.members += [Member(now + self.setup.startup) for _ in range(replicas - len(self.living))]

    def sampled(self, now):
        """When the newest sample was taken, the load then, and each Ready Pod's share of it."""
        at = max(0, now - self.setup.metric_delay)
        load = [load for since, load in zip(self.trace.times, self.trace.loads, strict=True) if since <= at][
            -1
        ]
        return at, load, load / sum(member.ready_at <= at < member.gone_at for member in self.members)


def count_at(steps, at):
    return [count for since, count in zip(steps.times, steps.counts, strict=True) if since <= at][-1]
