# Many services that share their metrics' names: each takes one line.
sources:
  scrape:
    - name: apps
      discover: http://127.0.0.1:9100/targets

defaults:
  slo: {latency: 300ms, objective: 0.99}
  replicas: {min: 2, max: 50}
  signals:
    load: {counter: 'http_requests_total{app="{name}"}'}
    errors: {counter: 'http_requests_total{app="{name}", code=~"5.."}'}
    latency: {histogram: 'http_request_duration_seconds{app="{name}"}'}
    utilization: {counter: 'process_cpu_seconds_total{app="{name}"}', scale: 0.5} # two cores a replica
    ready: {gauge: 'up{app="{name}"}'}
  actuator:
    webhook: {url: "http://127.0.0.1:9000/scale", secret: "${SCALER_SECRET:-}"}

profiles:
  jvm: {startup: 3m, slo: {objective: 0.999}}

targets:
  - {name: checkout, profile: jvm, replicas: {max: 200}}
  - {name: search, profile: jvm}
  - {name: thumbnails, mode: shadow}
