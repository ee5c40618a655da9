story: no flapping
history: [{for: 1d, load: 130, wander: 0.05}]
phases:
  - {for: 6h, wander: 0.05, most_changes: 4, always: {replicas: [2, 3]}}
---
story: no cooldown after a scale-in
phases:
  - {for: 10m, until: scale-in, load: 500, at_end: {change: [-10, -1]}}
  - {for: 15s, load: 1500, at_end: {replicas: [20, 40]}}
---
story: traffic vanishes
phases:
  - {for: 15m, load: 0, always: {replicas: [13, 20]}, at_end: {reason: traffic vanished}}
  - {for: 2h, load: 1000, most_late: 0.01}
  - {for: 3h, load: 0, at_end: {replicas: [1, 1]}}
---
story: a slow dependency
phases:
  - {for: 1h, slow_by: 2s, always: {replicas: [13, 35]}, at_end: {change: [-1, 3], warning: not-capacity}}
  - {for: 30m, at_end: {change: [-1, 3]}}
---
story: ready before the rush
config: "targets: [{name: app, startup: 8m}]"
days: 14
history:
  - {for: 8h50m, load: 1000}
  - {for: 10m, ramp_to: 3000}
  - {for: 3h}
  - {for: 1h, ramp_to: 1000}
  - {for: 11h}
phases:
  - {for: 7h, at_end: {ready: [13, 25]}}
  - {for: 1h50m}
  - {for: 10m, ramp_to: 3000, at_end: {ready: [40, 70]}}
---
story: with no history, load is met as it comes
config: "targets: [{name: app, startup: 8m}]"
days: 0
phases:
  - {for: 2m, always: {never: scale-in}}
  - {for: 10m, ramp_to: 3000, at_end: {replicas: [40, 90]}}
---
story: a surge never seen before is met in one step
phases:
  - {for: 15s, load: 5000, at_end: {replicas: [66, 100]}}
  - {for: 1h, at_end: {replicas: [66, 90]}}
---
story: traffic after a quiet start causes no runaway
history: [{for: 5m, load: 0}]
phases:
  - {for: 1h, load: 1000, always: {replicas: [13, 30]}}
---
story: replicas are resized
phases:
  - {for: 10m, capacity: 40}
  - {for: 1h50m, most_late: 0.01, most_changes: 6}
  - {for: 1h, capacity: 80, always: {never: scale-out}, at_end: {change: [-1, 3]}}
---
story: replicas that never arrive
phases:
  - {for: 1h, load: 2000, quota: 20, always: {replicas: [26, 50]}, at_end: {warning: not-arriving}}
---
story: a reserve for a zone
config: "targets: [{name: app, spare: {zones: 3}}]"
phases:
  - {for: 1h, always: {replicas: [21, 27], reason: reserve for losing one of 3 zones}}
  - {for: 1m, set_count: 14, most_late: 0.05}
---
story: a reserve of replicas
config: "targets: [{name: app, spare: {replicas: 5}}]"
phases:
  - {for: 1h, always: {replicas: [19, 23]}}
---
story: a dearer mix of requests is met at once
days: 4
history: [{for: 3h, dear: 0.05}, {for: 3h, dear: 0.08}]
phases:
  # The same 1,000 requests a second now fill 58 replicas, and utilization can show only 100%.
  - {for: 15s, dear: 0.4, at_end: {replicas: [58, 85], reason: weighted by the work}}
---
story: the hpa policy
config: "targets: [{name: app, policy: hpa, hpa: {utilization: 0.5}}]"
phases:
  - {for: 1h, restart: true, always: {replicas: [23, 28]}}
---
story: the q-learning policy
config: "targets: [{name: app, policy: q-learning}]"
phases:
  - {for: 30m, restart: true, load: 2000, at_end: {replicas: [26, 70]}}
