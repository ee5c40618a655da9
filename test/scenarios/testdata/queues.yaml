story: partitions cap consumers
config: "targets: [{name: app, slo: {latency: null, age: 10m}, partitions: 12, capacity: 100}]"
history: [{for: 1d, load: 500, capacity: 100}]
phases:
  - {for: 15s, add_backlog: 600000, at_end: {replicas: [12, 12], warning: at-partitions, reason: only 12 partitions}}
  - {for: 3h, always: {replicas: [5, 12]}, at_end: {replicas: [5, 6]}}
  - {for: 30m, add_backlog: 600000, hot_partition: true, always: {never: scale-out}, at_end: {warning: hot-partition}}
---
story: what a consumer handles is learned
config: "targets: [{name: app, slo: {latency: null, age: 2m}, partitions: 12}]"
history: [{for: 10m, load: 500, capacity: 100, set_count: 2}, {for: 2h}]
phases:
  - {for: 1h, always: {replicas: [5, 7]}}
  - {for: 1h, capacity: 60, at_end: {replicas: [9, 12]}}
---
story: a backlog and a capacity are enough
config: "targets: [{name: app, slo: {latency: null, age: 5m}, capacity: 100}]"
history: [{for: 4h, load: 500, capacity: 100, without: [load]}]
phases:
  - {for: 2h, without: [load], always: {replicas: [4, 8]}}
---
story: to and from zero
config: "targets: [{name: app, slo: {latency: null, age: 10m}, capacity: 100, replicas: {min: 0, fallback: 3}}]"
history: [{for: 1d, load: 500, capacity: 100}]
phases:
  - {for: 1h, load: 0, at_end: {replicas: [0, 0], reason: no work for}}
  - {for: 15s, add_backlog: 600000, at_end: {replicas: [10, 14]}}
  - {for: 2h, at_end: {replicas: [0, 0]}}
  - {for: 5m, silent: true, at_end: {replicas: [3, 3], warning: blind}}
  - {for: 1h, at_end: {replicas: [0, 0]}}
---
story: a service sleeps at night and is warm for the morning
config: "targets: [{name: app, replicas: {min: 0}}]"
days: 5
history: [{for: 9h, load: 0}, {for: 8h, load: 300}, {for: 7h, load: 0}]
phases:
  - {for: 8h, always: {replicas: [0, 0]}}
  - {for: 1h, at_end: {ready: [1, 10]}}
  - {for: 8h, load: 300}
  - {for: 1h, load: 0, at_end: {replicas: [0, 0]}}
  - {for: 15s, load: 750, at_end: {replicas: [10, 20]}}
---
story: with no history, a replica is kept for ten start-up times
config: "targets: [{name: app, slo: {latency: null, age: 10m}, capacity: 100, replicas: {min: 0}}]"
history: [{for: 1h, load: 10, capacity: 100}]
phases:
  - {for: 12m, load: 0, always: {replicas: [1, 1]}}
  - {for: 10m, at_end: {replicas: [0, 0]}}
---
story: where idle gaps are always long, the keep-alive shrinks
config: "targets: [{name: app, slo: {latency: null, age: 10m}, capacity: 100, replicas: {min: 0}}]"
days: 12
history: [{for: 2m, load: 0, capacity: 100, add_backlog: 3000}, {for: 97m}]
phases:
  - {for: 2m, add_backlog: 3000, at_end: {replicas: [1, 1]}}
  - {for: 4m, at_end: {replicas: [0, 0]}}
---
story: a purge or an absurd load is no measure of a consumer
config: "targets: [{name: app, slo: {latency: null, age: 10m}}]"
history: [{for: 10m, load: 2000, capacity: 100, set_count: 10}, {for: 2h}]
phases:
  - {for: 3m, add_backlog: 600000}
  - {for: 30m, purge: true, always: {replicas: [20, 40]}}
  - {for: 15s, load_reads: "1e7", always: {replicas: [20, 26], rejected: [1, 1]}}
  - {for: 1h, always: {replicas: [20, 26]}}
  - {for: 1h, without: [load], always: {never: scale-in, warning: no-load}}
---
story: a worker whose backlog is unknown does not sleep
config: "targets: [{name: app, slo: {latency: null, age: 10m}, capacity: 100, replicas: {min: 0}}]"
history: [{for: 1h, load: 10, capacity: 100}]
phases:
  - {for: 2h, load: 0, without: [backlog], always: {replicas: [1, 1], warning: blind}}
---
story: a bottleneck behind the consumers causes no runaway
config: "targets: [{name: app, slo: {latency: null, age: 10m}, capacity: 100}]"
history: [{for: 2h, load: 1000, capacity: 100}]
phases:
  - {for: 2h, load: 2000, bottleneck: 12, always: {replicas: [12, 45]}, at_end: {warning: not-capacity}}
  - {for: 3h, at_end: {replicas: [20, 26]}}
