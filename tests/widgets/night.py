"""Windows at chosen moments, made from records, for the gallery and for the tests of their picture."""

from dataclasses import replace

from cockpit.model.probing import Counts
from cockpit.model.window import (
    Alteration,
    Awaited,
    GateState,
    Move,
    NodeStep,
    Phase,
    RecentLoss,
    ServiceLoss,
    Touched,
    Window,
    WindowRules,
    WindowStatus,
    Work,
)
from cockpit.model.window_picture import (
    Arrival,
    NamedTally,
    NodeContents,
    PodTally,
    RequestSample,
    WindowPicture,
)
from cockpit.model.workload import Ref

WEB, API, CACHE = (Ref("Deployment", "shop", name) for name in ("web", "api", "cache"))
DB = Ref("StatefulSet", "shop", "db")
TURN = 300  # Each node that is done has taken so many seconds.


def _contents(node, cordoned=False, named=True, **pods):
    tallies = [NamedTally(f"shop/{name}", tally) for name, tally in pods.items()]
    tallies += [NamedTally(f"kube-system/{name}", PodTally(resident=1)) for name in ("cni", "kube-proxy")]
    states = ("ready", "unready", "terminating", "resident")
    total = PodTally(*(sum(getattr(each.pods, state) for each in tallies) for state in states))
    return NodeContents(node, total, tuple(tallies) if named else (), cordoned=cordoned)


def _samples(began, now, lost_at):
    moments = range(0, int(now - began), max(2, int(now - began) // 300))
    return tuple(RequestSample(began + s, 10 * s, sum(began + s >= at for at in lost_at)) for s in moments)


def _loss(service, samples):
    last = samples[-1]
    return ServiceLoss(service, Counts({"ok": last.requests - last.lost, "timeout": last.lost}))


def evicting(now, nodes=4, done=2):
    """The Pods are leaving the node that comes after those that are done."""
    names = [f"worker-{n + 1}" for n in range(nodes)]
    if nodes > 10:
        names = [f"ip-10-0-{n % 3}-{n + 11}.eu-west-1.compute.internal" for n in range(nodes)]
    began, out = now - TURN * done - 40, names[done]
    steps = [NodeStep(name, group=n, planned_pods=8, planned_seconds=60) for n, name in enumerate(names)]
    for n in range(done):
        at = began + TURN * n
        held = (GateState(Awaited.GATE_COMMANDS, (names[n],), at, opened=at + 45),) if n == 1 else ()
        steps[n] = replace(
            steps[n],
            phase=Phase.DONE,
            began=at + (45 if held else 1),
            emptied=at + 95,
            work_began=at + 100,
            work_ended=at + 210,
            ended=at + TURN,
            rebooted=True,
            gates=held,
            moves=tuple(Move("shop", f"web-{m}", WEB, gone=True) for m in range(8)),
        )
    moves = (
        Move("shop", "web-59d4dd9c4d-9pglr", WEB, gone=True),
        Move("shop", "web-59d4dd9c4d-r5sr6", WEB),
        Move("shop", "api-6c6c8fb855-vwj7p", API, gone=True),
        Move("shop", "cache-6f4d5b9597-866wm", CACHE, gone=True),
        Move("shop", "db-0", DB),
    )
    touched = (
        Touched(WEB, 6, 0, 5, 5),
        Touched(API, 2, 0, 1, 2),
        Touched(CACHE, 3, 1, 2, 2),
        Touched(DB, 3, 0, 2, 2),
    )
    steps[done] = replace(steps[done], phase=Phase.EVICTING, began=now - 40, moves=moves, touched=touched)
    one, named = PodTally(1), nodes <= 10
    contents = {n: _contents(n, named=named, db=one, mail=one, search=PodTally(3), web=one) for n in names}
    contents[names[0]] = _contents(
        names[0], named=named, web=PodTally(2, 1), api=PodTally(2), cache=one, db=one
    )
    leaving = {"db": PodTally(terminating=1), "web": PodTally(1, terminating=1), "pay": one}
    contents[out] = _contents(out, cordoned=True, **leaving)
    arrivals = (
        Arrival(WEB, names[0], PodTally(unready=1)),
        Arrival(WEB, names[1], one),
        Arrival(API, names[0], one),
        Arrival(CACHE, "", PodTally(unready=1)),
    )
    requests = {
        "shop/svc/api": _samples(began, now, [began + 60, began + 62, began + 64]),
        "shop/svc/web": _samples(began, now, []),
    }
    reasons = ("shop/db-0 is terminating.", "shop/web-59d4dd9c4d-r5sr6 is terminating.")
    return Window(
        "c0ffee42",
        "production",
        began,
        tuple(steps),
        Work.COMMAND,
        altered=(Alteration(Ref("Node", "", out, "v1")),),
        losses=tuple(_loss(service, samples) for service, samples in requests.items()),
        wait=GateState(Awaited.EVICTIONS, (out,), now - 38, reasons),
        rules=WindowRules(),
        owners=("ops@laptop",),
        gate_commands=1,
        picture=WindowPicture(tuple(contents.values()), arrivals, requests),
    )


def holding(now):
    """A Service is failing in mid-eviction, and a colleague has asked for a pause."""
    window = evicting(now)
    samples = _samples(window.began, now, [now - n / 6 for n in range(150)])
    failing = replace(_loss("shop/svc/web", samples), failing=RecentLoss(60, 100))
    reason = "shop/svc/web is failing: it lost 60 of its last 100 requests, and the limit is 1%."
    return replace(
        window,
        losses=(window.losses[0], failing),
        wait=GateState(Awaited.BRAKES, ("worker-3",), now - 20, (reason,)),
        pause_asked_by="sre@desk",
        until=now + 3600,
        picture=replace(window.picture, requests=window.picture.requests | {"shop/svc/web": samples}),
    )


def spreading(now):
    """This is the window of --rebalance alone, which has no steps."""
    nodes = (
        _contents("worker-1", cordoned=True, web=PodTally(3, terminating=1), api=PodTally(1)),
        _contents("worker-2", web=PodTally(1, 1), api=PodTally(1)),
    )
    arrivals = (Arrival(WEB, "worker-2", PodTally(1, 1)), Arrival(API, "worker-2", PodTally(1)))
    reason = "Deployment shop/web has 4 of 5 Pods Ready: web-59d4dd9c4d-x2x7k is not Ready yet."
    return Window(
        "c0ffee42",
        "production",
        now - 25,
        (),
        Work.NOTHING,
        wait=GateState(Awaited.REBALANCE, ("worker-1",), now - 4, (reason,)),
        rebalanced=(Move("shop", "web-a", WEB), Move("shop", "api-a", API), Move("shop", "web-b", WEB)),
        picture=WindowPicture(nodes, arrivals),
    )


def status(now, alive=True):
    window = replace(evicting(now), picture=None)
    return WindowStatus("ops@laptop", "window c0ffee42", alive, 2 if alive else 400, window=window)
