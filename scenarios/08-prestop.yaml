format: 1
title: An update that loses requests, and the preStop hook that saves them
panes: [rollout, probe]
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 2}}
- service.yaml
steps:
- wait: {ready: 2, rollout: complete}
- hold: {ready: 2, for: 2s}  # routing trails readiness, and would cost the baseline its first requests
- probe: {rate: 30}
- say:
    text: >
      Two copies of an app, called Pods, stand behind a Service, which passes each request to one of them. Our prober
      plays the users: it sends 30 requests a second, and counts those that are lost. First it measures a quiet time.
    picture: probe
- say:
    text: >
      A rolling update replaces the Pods one by one. With maxUnavailable: 0, an old Pod stops only after a new one is
      Ready to answer. A preStop hook is something that a Pod does before it stops. This one sleeps for 4 s.
    manifest: deploy/web spec.strategy.rollingUpdate spec.template.spec.containers.lifecycle
- wait: {requests: at least 100}
- ask:
    text: We update the app twice without the hook and twice with it, in turn. Can an update without it lose requests?
    choices:
    - {text: No. A Ready Pod is always there, when: {lost: 0, round: without preStop}}
    - {text: Yes. Some requests are lost, when: {lost: above 0, round: without preStop}}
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
- probe: off
- say:
    text: >
      Before each update we took the hook out or put it back, which replaces the Pods too. Next we count the
      requests of the four updates alone.
    picture: rollout
- compare: {worse: without preStop, better: with preStop}
- say:
    text: >
      Without the hook, {=lost in round without preStop} of {=requests in round without preStop} requests were lost.
      The Pod stops at once, but the Service takes a moment to notice. Requests sent in that moment are lost. The lab
      imitates this delay, and on a real cluster its length varies.
    rounds: [without preStop, with preStop]
    reveal: true
- say:
    text: >
      With the hook, {=lost in round with preStop} of {=requests in round with preStop} were lost. The Pod goes on
      answering while it sleeps, so the Service has time to notice. Even a count of 0 shows only that losses are rare.
    rounds: [without preStop, with preStop]
remember:
- A Service goes on sending requests to a Pod for a moment after the Pod is told to stop.
- A preStop hook that sleeps for a few seconds keeps the Pod answering through that moment.
- To know whether an update loses requests, send requests during one and count them.
