"""Says what a snapshot holds, and what an answer from files rests on."""

import time
from collections.abc import Iterable

from cockpit.model.cluster import HOOK_KINDS
from cockpit.model.saved import Key, Omission, SavedCluster, Sign
from cockpit.model.text import count, listing, span, utc

NO_NODES = (
    "the files hold no running nodes, so there is nothing to plan on. "
    "Save your cluster with cockpit snapshot FILE, and give that file before any manifests"
)


NO_REHEARSAL = "a rehearsal on a part of the cluster would prove nothing about the real window"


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


def _titles(keys: Iterable[Key], most: int = 3) -> str:
    return listing((f"{kind} {'/'.join(filter(None, names))}" for kind, *names in keys), most)


def source_texts(saved: SavedCluster) -> list[str]:
    texts = []
    if taking := saved.taking:
        age = span(time.time() - taking.at)
        texts.append(f"From a snapshot of {taking.context}, taken {age} ago at {utc(taking.at)}.")
    if saved.changed and saved.has_live_state:
        texts.append(_changes_text(saved))
    if saved.left_aside:
        kinds = (f"{kind} ({number:,})" for kind, number in saved.left_aside.items())
        texts.append(f"No rule reads these kinds: {listing(kinds, 8)}.")
    return texts


def _changes_text(saved: SavedCluster) -> str:
    text = f"The manifests change {count(len(saved.changed - saved.unapplied), 'object')}"
    text += f" and add {_titles(sorted(saved.unapplied))}." if saved.unapplied else "."
    text += " They are taken as admitted and rolled out"
    return text + (f", with {count(saved.imagined_pods, 'new Pod')} Ready." if saved.imagined_pods else ".")


def warning_texts(saved: SavedCluster) -> list[str]:
    texts = [
        f"{count(pods, 'new Pod')} of {_titles([key])} would not start, as far as can be told."
        for key, pods in saved.unstarted.items()
    ]
    if saved.omissions:
        texts.append(
            f"The files seem to hold only a part of the cluster: {_omission_text(saved.omissions[0])}. "
            "Whatever depends on the rest is unknown. Use cockpit snapshot, or kubectl get with -A and no -l."
        )
    elif not saved.taking and saved.has_live_state:
        texts.append(_dump_text(saved))
    webhooks = (
        each for kind in HOOK_KINDS for raw in saved.of_kind(kind) for each in raw.get("webhooks", ())
    )
    if unplaced := [each.get("name", "") for each in webhooks if "clientConfig" not in each]:
        texts.append(
            f"The files do not say which Pods answer for the webhook {listing(unplaced)}, "
            "so no plan can tell whether it stays up. A new snapshot says that."
        )
    for key, place in saved.shadowed[:5]:
        later = saved.places[key]
        texts.append(
            f"{_titles([key])} in {place.file}:{place.line} is not checked, "
            f"as {later.file}:{later.line} has it again."
        )
    if len(saved.shadowed) > 5:
        texts.append(f"The same holds for {count(len(saved.shadowed) - 5, 'more object')}.")
    if saved.unparsed:
        texts.append(
            f"Passed over {count(len(saved.unparsed), 'broken file')} with no kind that a rule reads. "
            f"The first error is in {saved.unparsed[0]}"
        )
    if "Kustomization" in saved.left_aside:
        texts.append("A Kustomization is not applied. For that: kustomize build FOLDER | cockpit check -f -")
    for version, place in saved.outdated.items():
        texts.append(f"{place.file}:{place.line} uses {version}, which no current Kubernetes serves.")
    return texts


def _omission_text(omission: Omission) -> str:
    kind, _, name = omission.subject
    match omission.sign:
        case Sign.ONE_NAMESPACE:
            return f"they have objects of namespace {name}, and of no other"
        case Sign.NO_SYSTEM_PODS:
            return f"they have no Pod of namespace {name}"
        case Sign.MISSING_OBJECT:
            return f"they lack {_titles([omission.subject])}"
        case Sign.MISSING_PODS:
            return f"{_titles([omission.subject])} counts more Pods than they have"
        case Sign.ONE_PAGE:
            return f"they have only one page of a {kind}List"


def _dump_text(saved: SavedCluster) -> str:
    spaces = sorted({raw["metadata"]["namespace"] for raw in saved.of_kind("Pod")})
    kinds = [kind for kind in saved.assumed_absent if kind not in HOOK_KINDS]
    kinds += ["admission webhook"] if set(HOOK_KINDS) <= set(saved.assumed_absent) else []
    text = "This holds only if the files have all the cluster's Pods"
    text += f" (they have those of {listing(spaces, 5)})" if spaces else ""
    text += f", and if it has no {listing(kinds, None, 'or')}" if kinds else ""
    return f"{text}. A file from cockpit snapshot leaves no such doubt."


def stalled_text(saved: SavedCluster) -> str:
    return (
        f"with these manifests, the rollout of {_titles(saved.stalled)} would not finish, "
        "so there is no settled cluster to plan on"
    )
