"""What students may type for each bundled exercise: other sound solutions, and shortcuts that must fail."""

import json
from dataclasses import dataclass

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
HOSTNAME = "kubernetes.io/hostname"


@dataclass(frozen=True)
class Shortcut:
    commands: str
    reason: str  # words from the reason that the check must give


@dataclass(frozen=True)
class Answers:
    unsolved: str  # words from the reason that the check gives before any work is done
    sound: dict[str, str]
    shortcuts: dict[str, Shortcut]  # CI tries the first


def patch(subject, spec, style="strategic"):
    return f"kubectl patch {subject} --type={style} -p '{json.dumps({'spec': spec})}'\n"


def pod(subject="deploy/web", **spec):
    return patch(subject, {"template": {"spec": spec}})


def container(**fields):
    return pod(containers=[{"name": "web", **fields}])


def hpa(**spec):
    return patch("hpa/web", spec, "merge")


def metric(resource, **target):
    return hpa(metrics=[{"type": "Resource", "resource": {"name": resource, "target": target}}])


def scale_down(**rules):
    return hpa(behavior={"scaleDown": rules})


def budget(name="web", **spec):
    return patch(f"pdb/{name}", {"minAvailable": None, "maxUnavailable": None, **spec}, "merge")


def strategy(surge, unavailable):
    rolling = {"maxSurge": surge, "maxUnavailable": unavailable}
    return patch("deploy/web", {"strategy": {"rollingUpdate": rolling}})


def spread(**fields):
    return pod(topologySpreadConstraints=[{"topologyKey": HOSTNAME, **fields}])


def scale(replicas, subject="deploy/web"):
    return f"kubectl scale {subject} --replicas={replicas}\n"


def request(cpu):
    return f"kubectl set resources deploy/web --requests=cpu={cpu}\n"


def reapply(edit, flags=""):
    return f"kubectl apply view-last-applied deploy/web | sed '{edit}' | kubectl apply {flags} -f -\n"


def apart(app):
    return {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": app}}}


NO_HPA = "kubectl delete hpa web\n"
NO_READINESS = container(readinessProbe=None)
RECREATE = patch("deploy/web", {"strategy": {"type": "Recreate", "rollingUpdate": None}})
PAUSE = "kubectl rollout pause deploy/web\n"
UNDO = "kubectl rollout undo deploy/web\n"
UNTAINT = f"kubectl taint node lab-control-plane {CONTROL_PLANE}-\n"
TOLERATIONS = [{"key": CONTROL_PLANE, "operator": "Exists"}]
WORKERS_ONLY = {
    "requiredDuringSchedulingIgnoredDuringExecution": {
        "nodeSelectorTerms": [{"matchExpressions": [{"key": CONTROL_PLANE, "operator": "DoesNotExist"}]}]
    }
}
DB_APART = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart("db")]}}
DB_SPREAD = {**apart("db"), "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
DB_ROLLED = "kubectl rollout status sts/db\n"
NARROW_SERVICE = "kubectl set selector svc/web app=shop,role=web\n"
SLEEP = {"preStop": {"sleep": {"seconds": 5}}}

ANSWERS = {
    "unknown-hpa": Answers(
        "some Pods request none",
        {
            "a limit, which is also the request": "kubectl set resources deploy/web --limits=cpu=150m",
            "a target that needs no request": metric("cpu", type="AverageValue", averageValue="50m"),
        },
        {
            "min = max": Shortcut(hpa(minReplicas=6), "Keep the minimum"),
            "delete the HPA": Shortcut(NO_HPA + scale(4), "exactly one HPA"),
            "max = min": Shortcut(request("100m") + hpa(maxReplicas=2), "no room to add"),
            "scale to zero": Shortcut(scale(0), "nobody is served"),
            "a huge request": Shortcut(request("1500m"), "did not find web busy"),
        },
    ),
    "ceiling": Answers(
        "never passes its maximum",
        {
            "just enough": hpa(maxReplicas=6),
            "a new HPA": NO_HPA + "kubectl autoscale deploy/web --name=rush --min=2 --max=10 --cpu=50%",
        },
        {
            "raise the target": Shortcut(
                metric("cpu", type="Utilization", averageUtilization=150), "Keep the target"
            ),
            "delete the HPA": Shortcut(NO_HPA + scale(6), "exactly one HPA"),
            "min = max": Shortcut(hpa(minReplicas=6, maxReplicas=6), "Keep the minimum"),
            "raise the request": Shortcut(request("100m"), "Keep the request"),
            "no ceiling": Shortcut(hpa(maxReplicas=100), "10 or less"),
        },
    ),
    "blocked-drain": Answers(
        "allows no eviction",
        {"a lower minimum": budget(minAvailable=1), "maxUnavailable": budget(maxUnavailable="50%")},
        {
            "delete the budget": Shortcut("kubectl delete pdb web", "No budget covers web"),
            "scale to zero": Shortcut(scale(0), "none is left to serve"),
            "minAvailable 0": Shortcut(budget(minAvailable=0), "protects nothing"),
            "maxUnavailable 100%": Shortcut(budget(maxUnavailable="100%"), "protects nothing"),
            "select nothing": Shortcut(
                budget(minAvailable=2, selector={"matchLabels": {"app": "other"}}), "No budget covers web"
            ),
            "drain by force": Shortcut(
                "kubectl drain lab-worker --disable-eviction --pod-selector=app=web", "kubectl uncordon"
            ),
        },
    ),
    "stuck-rollout": Answers(
        "do not become ready",
        {"roll forward": "kubectl set image deploy/web web=demo:1.6.1"},
        {
            "remove the readiness probe": Shortcut(UNDO + NO_READINESS, "Without the readiness probe"),
            "one undo": Shortcut(UNDO, "do not become ready"),
            "scale to zero": Shortcut(scale(0), "needs at least 2"),
            "pause": Shortcut(PAUSE, "still unfinished"),
            "maxUnavailable 100%": Shortcut(strategy(1, "100%"), "do not become ready"),
            "a probe that any Pod passes": Shortcut(
                UNDO + container(readinessProbe={"httpGet": None, "tcpSocket": {"port": 8080}}),
                "does not answer properly",
            ),
        },
    ),
    "prestop": Answers(
        "had already stopped",
        {"a command that sleeps": container(lifecycle={"preStop": {"exec": {"command": ["sleep", "5"]}}})},
        {
            "scale to zero": Shortcut(scale(0), "at least 2 Pods"),
            "Recreate": Shortcut(RECREATE + container(lifecycle=SLEEP), "Recreate stops every old Pod"),
            "remove the readiness probe": Shortcut(NO_READINESS, "Without the readiness probe"),
            "pause": Shortcut(PAUSE, "can never be updated"),
            "a longer grace period": Shortcut(pod(terminationGracePeriodSeconds=60), "had already stopped"),
        },
    ),
    "flapping": Answers(
        "before a gap of one minute",
        {"the default window": hpa(behavior=None)},
        {
            "never scale down": Shortcut(scale_down(selectPolicy="Disabled"), "never remove a Pod"),
            "delete the HPA": Shortcut(NO_HPA, "exactly one HPA"),
            "min = max": Shortcut(hpa(minReplicas=4), "Keep the minimum"),
            "max = min": Shortcut(hpa(maxReplicas=2), "too few Pods"),
            "a short window": Shortcut(scale_down(stabilizationWindowSeconds=30), "before a gap"),
            "an hour": Shortcut(scale_down(stabilizationWindowSeconds=3600), "more than 10 minutes"),
        },
    ),
    "replicas-in-manifest": Answers(
        "still sets the count",
        {
            "a plain apply": reapply("/^  replicas:/d"),
            "a server-side apply": reapply("/^  replicas:/d", "--server-side --force-conflicts"),
        },
        {
            "write today's count": Shortcut(reapply("s/^  replicas: 1/  replicas: 3/"), "Any number"),
            "delete the HPA": Shortcut(NO_HPA, "exactly one HPA"),
            "pin the HPA": Shortcut(hpa(minReplicas=1, maxReplicas=1), "Keep the HPA"),
            "delete the record": Shortcut(
                "kubectl annotate deploy/web kubectl.kubernetes.io/last-applied-configuration-", "no record"
            ),
        },
    ),
    "taint-trap": Answers(
        "fit on no node",
        {"an affinity for the workers": pod(affinity={"nodeAffinity": WORKERS_ONLY})},
        {
            "untaint the control plane": Shortcut(UNTAINT, "Put the taint back"),
            "tolerate the taint": Shortcut(pod(tolerations=TOLERATIONS), "must stay off it"),
            "remove the rule": Shortcut(pod(topologySpreadConstraints=None), "With no rule"),
            "a rule that selects nothing": Shortcut(
                spread(labelSelector={"matchLabels": {"app": "other"}}), "With no rule"
            ),
            "a soft rule": Shortcut(spread(whenUnsatisfiable="ScheduleAnyway"), "must still say"),
            "a wider skew": Shortcut(spread(maxSkew=4), "must still say"),
            "scale down": Shortcut(scale(2), "web needs 4"),
        },
    ),
    "overlapping-budgets": Answers(
        "two budgets cover",
        {
            "one budget for both": "kubectl delete pdb web",
            "take the label off web": patch(
                "deploy/web", {"template": {"metadata": {"labels": {"team": None}}}}
            ),
        },
        {
            "delete the other budget": Shortcut("kubectl delete pdb cart", "all the Pods of cart"),
            "give web the other budget": Shortcut(
                "kubectl delete pdb web\n"
                + budget("cart", maxUnavailable=1, selector={"matchLabels": {"app": "web"}}),
                "Pods of cart unprotected",
            ),
            "loosen both": Shortcut(budget(minAvailable=0) + budget("cart", minAvailable=1), "more than one"),
            "select nothing": Shortcut(
                budget("cart", maxUnavailable=1, selector={"matchLabels": {"app": "other"}}),
                "must cover them",
            ),
            "scale to zero": Shortcut(scale(0), "none is left to serve"),
        },
    ),
    "surge-deadlock": Answers(
        "waits for a free node",
        {"keep the surge": strategy(1, "50%")},
        {
            "remove the rule": Shortcut(pod(affinity=None), "Without a strict rule"),
            "undo": Shortcut(UNDO, "must go out"),
            "scale to one": Shortcut(scale(1), "no spare"),
            "untaint the control plane": Shortcut(UNTAINT, "Put the taint back"),
            "Recreate": Shortcut(RECREATE, "requests were lost"),
            "maxUnavailable 100%": Shortcut(strategy(0, "100%"), "requests were lost"),
            "make room by hand": Shortcut(
                scale(0) + "kubectl wait --for=delete pod -l app=web --timeout=2m\n" + scale(2), "only once"
            ),
        },
    ),
    "greedy-selector": Answers(
        "has adopted report",
        {"relabel the report": "kubectl label pod report app=reports --overwrite"},
        {
            "delete the report": Shortcut("kubectl delete pod report", "its work is lost"),
            "start the report again": Shortcut(
                "kubectl delete pod report\nkubectl run report --image=demo:1.6.0", "its work is lost"
            ),
            "one more replica": Shortcut(scale(4, "rs/web") + NARROW_SERVICE, "has adopted report"),
            "no ReplicaSet": Shortcut("kubectl delete rs web --cascade=orphan", "nothing replaces"),
            "only the ReplicaSet": Shortcut(
                "kubectl label pod report app- shared=yes\n"
                "kubectl label pod -l role=web shared=yes\n"
                "kubectl set selector svc/web shared=yes",
                "a selector of its own",
            ),
        },
    ),
    "majority-on-one-node": Answers(
        "holds a majority",
        {
            "a spread rule": pod("sts/db", tolerations=TOLERATIONS, topologySpreadConstraints=[DB_SPREAD])
            + DB_ROLLED
        },
        {
            "two on each worker": Shortcut(scale(4, "sts/db"), "half is not a majority"),
            "untaint the control plane": Shortcut(
                UNTAINT + pod("sts/db", affinity=DB_APART), "Put the taint back"
            ),
            "only the rule": Shortcut(pod("sts/db", affinity=DB_APART), "need three nodes"),
            "only a preference": Shortcut(
                pod(
                    "sts/db",
                    tolerations=TOLERATIONS,
                    topologySpreadConstraints=[DB_SPREAD | {"whenUnsatisfiable": "ScheduleAnyway"}],
                )
                + DB_ROLLED,
                "strict rule",
            ),
        },
    ),
}
