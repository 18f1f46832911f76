"""What a snapshot holds, and what an answer from files rests on."""

import time

from cockpit.model.cluster import HOOK_KINDS
from cockpit.model.saved import SavedCluster
from cockpit.model.text import count, listing, span, utc

NO_NODES = (
    "the files hold no running nodes, so there is nothing to plan on. "
    "Save your cluster with cockpit snapshot FILE, and give that file before any manifests"
)


def saved_text(saved: SavedCluster, where: str) -> str:
    nodes, pods = count(len(saved.of_kind("Node")), "node"), count(len(saved.of_kind("Pod")), "Pod")
    return (
        f"Saved {count(len(saved.objects), 'object')} to {where}, with {nodes} and {pods}. "
        "It holds names, labels and images, but no Secret, environment value or command."
    )


def unread_kinds(saved: SavedCluster) -> list[str]:
    refusals = saved.taking.refusals if saved.taking else {}
    return [kind for kind, refusal in refusals.items() if refusal.code == 403]


def unread_texts(saved: SavedCluster) -> list[str]:
    if not (saved.taking and (kinds := unread_kinds(saved))):
        return []
    partly = [kind for kind in kinds if saved.taking.refusals[kind].read_in]
    texts = []
    if never := [kind for kind in kinds if kind not in partly]:
        texts.append(f"You were not allowed to list these kinds: {listing(never, None)}.")
    if partly:
        where = saved.taking.refusals[partly[0]].read_in
        texts.append(f"You were allowed to list these only in namespace {where}: {listing(partly, None)}.")
    return [*texts, "Answers that depend on them are unknown."]


def source_texts(saved: SavedCluster) -> list[str]:
    texts = []
    if taking := saved.taking:
        age = span(time.time() - taking.at)
        texts.append(f"From a snapshot of {taking.context}, taken {age} ago at {utc(taking.at)}.")
    if saved.changed and saved.has_live_state:
        text = f"With {count(len(saved.changed), 'object')} from manifests, taken as applied and rolled out."
        if saved.imagined_pods:
            text += (
                f" That makes {count(saved.imagined_pods, 'new Pod')}, counted as Ready wherever one fits."
            )
        texts.append(text)
    if saved.assumed_absent:
        kinds = dict.fromkeys("admission webhook" if k in HOOK_KINDS else k for k in saved.assumed_absent)
        if not set(HOOK_KINDS) <= set(saved.assumed_absent):
            kinds.pop("admission webhook", None)
        if kinds:
            texts.append(
                f"The files hold no {listing(kinds, None, 'or')}, so this answer holds only if the cluster "
                "has none. A file from cockpit snapshot leaves no such doubt."
            )
    if saved.left_aside:
        kinds_aside = (f"{kind} ({number:,})" for kind, number in saved.left_aside.items())
        texts.append(f"No rule reads these kinds: {listing(kinds_aside, 8)}.")
    return texts
