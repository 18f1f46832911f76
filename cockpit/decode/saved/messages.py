"""Cuts a status message down to the words that Kubernetes itself wrote.

The rest may quote a command, a probe's reply or a webhook's answer, and so may hold a secret.
"""

import re
from typing import Any

from cockpit.model.shape import text

LEFT_OUT = "[left out of the snapshot]"

_NAME = r"[\w./:@-]+"
_FORBIDDEN = "|".join(
    (
        r"(exceeded|failed|insufficient|status unknown for) quota.*",
        r"violates PodSecurity .*",
        r"\[?(max|min)imum \S+ usage per .*",
        rf"no PriorityClass with name {_NAME} was found",
        rf'error looking up service account {_NAME}: serviceaccount "{_NAME}" not found',
        r"unable to create new content in namespace \S+ because it is being terminated",
        rf"ValidatingAdmissionPolicy '{_NAME}' with binding '{_NAME}' denied request",
    )
)
_OWN_WORDS = re.compile(
    "|".join(
        (
            r"0/\d+ nodes are available: .*",
            r"no nodes available to schedule pods",
            r"Scheduling is blocked due to non-empty scheduling gates",
            r"back-off \S+ restarting failed container=\S+ pod=\S+",
            rf'Back-off pulling image "{_NAME}"',
            r'(secret|configmap)(?= ("\S+" not found|\[left out))',
            r"(Readiness|Liveness|Startup) probe failed(: HTTP probe failed with statuscode: \d+)?",
            rf'(ReplicaSet|Deployment) "{_NAME}" (has timed out progressing|is progressing)\.',
            rf"(Error creating: |create Pod {_NAME} in StatefulSet {_NAME} failed error: )?"
            rf'(pods "{_NAME}" is forbidden: ({_FORBIDDEN})'
            rf'|admission webhook "{_NAME}" denied the request'
            rf'|Internal error occurred: failed calling webhook "{_NAME}")',
            r"the HPA was unable to compute the replica count: failed to get (cpu|memory) .*",
            r"the HPA controller was unable to get the target's current scale: "
            rf'({_NAME} "{_NAME}" not found|no matches for kind .*)',
            r"the HPA (controller )?was unable to [a-z' ]+[a-z]",
            r"found no controllers? (ref )?for pod \S+",
            rf"{_NAME} does not implement the scale subresource",
        )
    )
)
_MAY_NOT_CREATE = re.compile(r'cannot create resource "[\w/]+"')  # it comes after the user's name


def own_words(value: Any) -> str:
    message = text(value)
    if found := _OWN_WORDS.match(message):
        return message if found[0] == message else f"{found[0]} {LEFT_OUT}"
    if found := _MAY_NOT_CREATE.search(message):
        return found[0]
    return LEFT_OUT if message else ""
