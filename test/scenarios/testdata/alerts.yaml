story: an alert scales once, and lets go
# The minimum makes the usual count exactly 18.
config: "targets: [{name: app, replicas: {min: 18}, alerts: [{alert: Slow, floor: +50%, expires: 30m}]}]"
phases:
  - {for: 1m, alerts: [{name: Other}], always: {replicas: [18, 18]}}
  - {for: 5m, alerts: [{name: Slow}], at_once: {replicas: [27, 27], reason: the alert "Slow" keeps at least 27}, always: {replicas: [27, 27]}}
  - {for: 5m, alerts: [{name: Slow}, {name: Slow}, {name: Slow, pod: b}], restart: true, always: {replicas: [27, 27]}}
  - {for: 1m, alerts: [{name: Slow, resolved: true}], always: {replicas: [27, 27]}}
  - {for: 1m, alerts: [{name: Slow, pod: b, resolved: true}], at_once: {replicas: [18, 18], reason: has ended}}
  - {for: 5m, alerts: [{name: Slow}], at_once: {replicas: [18, 18]}, always: {replicas: [18, 19]}} # a late copy
  - {for: 29m, alerts: [{name: Slow, started: 18m}], always: {replicas: [27, 29]}} # it fires anew, and the resolution is lost
  - {for: 1m, at_end: {replicas: [18, 19]}}
  - {for: 5m, alerts: [{name: Slow, started: 18m}], always: {replicas: [18, 19]}}
---
story: resends keep an alert in force
config: "targets: [{name: app, alerts: [{alert: Slow, floor: 30, expires: 10m}]}]"
phases:
  - {for: 9m, alerts: [{name: Slow}]}
  - {for: 9m, alerts: [{name: Slow}], always: {replicas: [30, 30], recommended: [14, 19]}}
  - {for: 5m, load: 3000, alerts: [{name: Slow}], at_end: {replicas: [39, 70]}}
---
story: an alert that flaps while requests fail does not ratchet the count up
config: "targets: [{name: app, replicas: {min: 18}, alerts: [{alert: Errors, floor: +50%}]}]"
phases:
  - {for: 2m, failing: 0.3, alerts: [{name: Errors}], always: {replicas: [27, 27]}}
  - {for: 2m, failing: 0.3, alerts: [{name: Errors, resolved: true}], always: {replicas: [18, 18]}}
  - {for: 2m, failing: 0.3, alerts: [{name: Errors, started: 4m}], always: {replicas: [27, 27]}}
---
story: an alert escalates
config: "targets: [{name: app, alerts: [{alert: Slow, floor: 20, escalate: {every: 5m, by: 4, up_to: 30}}]}]"
phases:
  - {for: 4m45s, alerts: [{name: Slow}], always: {replicas: [20, 20]}}
  - {for: 5m, always: {replicas: [24, 24]}}
  - {for: 1h, at_end: {replicas: [30, 30]}}
---
story: a ceiling outranks a floor, and a freeze both
config: |
  targets:
    - name: app
      alerts: [{alert: Slow, floor: 30}, {alert: DatabaseFull, ceiling: 10}, {alert: Deploying, freeze: true}]
phases:
  - {for: 5m, alerts: [{name: Slow}, {name: DatabaseFull}], always: {replicas: [10, 10], reason: allows at most 10}}
  - {for: 5m, alerts: [{name: Deploying}, {name: DatabaseFull, resolved: true}], always: {replicas: [10, 10], reason: freezes}}
  - {for: 1m, alerts: [{name: Deploying, resolved: true}], at_once: {replicas: [30, 30]}}
---
story: an alert asks for the top clock
config: "targets: [{name: app, frequency: {levels: [{mhz: 1050}, {mhz: 1410}]}, alerts: [{alert: Slow, top_clock: true}]}]"
phases:
  - {for: 1m, alerts: [{name: Slow}], at_once: {frequency: [1410, 1410], change: [0, 0], reason: top clock}}
  - {for: 1m, alerts: [{name: Slow, resolved: true}], at_once: {frequency: [0, 0]}}
---
story: alerts alone drive a target that has no data
config: "targets: [{name: app, replicas: {min: 2}, alerts: [{alert: Slow, floor: 8}]}]"
days: 0
phases:
  - {for: 5m, silent: true, always: {commands: [0, 0]}}
  - {for: 5m, silent: true, alerts: [{name: Slow}], at_once: {replicas: [8, 8], commands: [1, 1]}, always: {replicas: [8, 8]}}
  - {for: 5m, silent: true, alerts: [{name: Slow, resolved: true}], always: {replicas: [2, 2]}}
---
story: an operator takes over
config: "targets: [{name: app, alerts: [{alert: Slow, floor: 30}]}]"
phases:
  - {for: 10m, override: {kind: pin, replicas: 5, until: 30m}, at_once: {replicas: [5, 5]}, always: {replicas: [5, 5], recommended: [14, 22], reason: pinned}}
  - {for: 10m, alerts: [{name: Slow}], always: {replicas: [5, 5]}}
  - {for: 9m45s, restart: true, alerts: [{name: Slow, resolved: true}], always: {replicas: [5, 5], ready: [5, 5]}}
  - {for: 15s, at_end: {replicas: [14, 22], reason: the pin has ended}}
  - {for: 30m, at_end: {change: [-1, 3]}}
---
story: a pause keeps the present count, and leaves others free to scale
phases:
  - {for: 10m, load: 2000, override: {kind: pause, until: 1h}, always: {change: [0, 0], reason: paused}}
  - {for: 10m, set_count: 40, restart: true, always: {ready: [40, 40]}}
  - {for: 20m, override: {kind: resume}, always: {replicas: [27, 40]}, at_end: {ready: [27, 36]}}
---
story: a forecast past the maximum is warned of in time
config: "targets: [{name: app, replicas: {max: 25}}]"
days: 4
history: [{for: 12h, load: 1000}, {for: 3h, load: 3000}, {for: 9h, load: 1000}]
phases:
  - {for: 11h40m, at_end: {warning: forecast-over-max}}
