"""Says what a copy of a cluster has, and what it lacks."""

from cockpit.model.copy import Copy
from cockpit.model.text import count, listing

MISSING = ("operators", "webhooks", "node autoscalers", "real start-up failures", "metrics", "new volumes")
NO_LOG = "this is a copy, whose Pods run nothing, so they have no log"


def banner_texts(copy: Copy) -> list[str]:
    """Gives the banner in three lengths, the longest first. The screen shows the longest that fits."""
    return [
        copy_text(copy),
        f"A copy, judged by Kubernetes {copy.version}. It has no {listing(MISSING[:4], None, 'or')}.",
        f"A copy on {copy.version}: no operators, webhooks, node autoscalers, failed starts",
    ]


def copy_text(copy: Copy) -> str:
    return (
        f"This is a copy of {copy.origin}, judged by Kubernetes {copy.version}. "
        f"It has no {listing(MISSING, None, 'or')}."
    )


def flaw_texts(copy: Copy) -> list[str]:
    texts = []
    if copy.original_version and copy.original_version.split(".")[:2] != copy.version.split(".")[:2]:
        texts.append(f"The real cluster runs {copy.original_version}, whose rules may differ.")
    if copy.pods and (copy.replaced or copy.added):
        texts.append(
            f"As they started, the copy's controllers removed {count(copy.replaced, 'Pod')} and added "
            f"{copy.added:,}. That happens where the cluster was saved in the middle of a change."
        )
    if copy.refused:
        texts.append(f"The copy lacks {count(len(copy.refused), 'object')} that its API server refused:")
    return [*texts, *copy.refused[:5]]
