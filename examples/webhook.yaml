# One service, fed through POST /v1/observations and scaled through a webhook.
targets:
  - name: checkout
    startup: 1m
    slo: {latency: 300ms, objective: 0.99}
    replicas: {min: 2, max: 200}
    mode: shadow # remove this line to let Headroom act
    actuator:
      webhook: {url: "http://127.0.0.1:9000/scale"}
