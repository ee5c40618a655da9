targets:
  - name: checkout
    startup: 45s
    slo: {latency: 300ms, objective: 0.99}
    replicas: {min: 2, max: 16}
    alerts:
      - {alert: CheckoutSlow, floor: 16}
    actuator:
      webhook: {url: "http://127.0.0.1:9000/scale"}
