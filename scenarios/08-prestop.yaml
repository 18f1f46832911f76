format: 1
title: Updates with and without preStop
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- service.yaml
steps:
- wait: {ready: 2, rollout: complete}
- hold: {ready: 2, for: 2s}  # routing trails readiness, and would cost the baseline its first requests
- probe: {rate: 30}
- say:
    text: First a quiet baseline. Without one, a loss cannot be blamed on the update.
    show: probe
- wait: {requests: at least 100}
- ask: New Pods must be Ready before old ones go. Can a rolling update still lose requests?
- repeat:
    times: 2
    variants:
    - {name: without preStop, to: $new-image, lifecycle: delete}
    - {name: with preStop, to: $image, lifecycle: replace}
    steps:
    # The hook that counts is that of the Pods being replaced, so each round first rolls it out.
    - patch:
        label: prepare
        object: deploy/web
        with:
          spec:
            template:
              spec:
                containers:
                - name: web
                  lifecycle: {$patch: $lifecycle, preStop: {sleep: {seconds: 4}}}
    - wait: {rollout: complete}
    - set-image: {image: $to, label: $name}
    - wait: {rollout: complete}
- say: Those were two updates without a preStop hook and two with one, in turn. We stop the prober and compare.
- probe: off
- compare: {worse: without preStop, better: with preStop}
- say:
    text: Yes. SIGTERM and the routing change race, and SIGTERM wins. A preStop sleep lets the routing go first.
    show: probe
    full: true
- say:
    text: The rounds alternate, so drift hits both kinds alike. Zero lost is still only an upper bound; read the interval.
    show: probe
    full: true
