story: windows follow local time
config: |
  targets:
    - name: app
      time_zone: Europe/Prague
      schedules: [{name: office, days: mon-fri, start: "06:30", end: "22:10", min: 30}]
start: 2026-03-27T12:00:00+01:00 # a Friday; the clocks go forward on Sunday
days: 0
phases:
  - {for: 10h9m, always: {replicas: [30, 30]}, at_end: {reason: the schedule "office" keeps at least 30}}
  - {for: 11m, at_end: {replicas: [13, 20]}}
  - {for: 55h, always: {replicas: [13, 20]}} # until Monday 06:20, summer time
  - {for: 10m, at_end: {ready: [30, 30]}}
  - {for: 10m, load: 3000, at_end: {replicas: [39, 60]}}
---
story: a start that the clocks skip opens when they have jumped
config: |
  targets:
    - name: app
      schedules: [{start: "02:30", end: "04:00", min: 30, time_zone: Europe/Prague}]
start: 2026-03-29T00:00:00+01:00
days: 0
phases:
  - {for: 1h55m, always: {replicas: [13, 20]}}
  - {for: 5m, at_end: {ready: [30, 30]}} # 03:00
  - {for: 59m, always: {replicas: [30, 30]}}
  - {for: 10m, at_end: {replicas: [13, 20]}}
---
story: a window keeps local time when the clocks go back
config: |
  targets:
    - name: app
      schedules: [{days: [sun], start: "06:30", duration: 1h, min: 30, time_zone: Europe/Prague}]
start: 2026-10-25T00:00:00+02:00
days: 0
phases:
  - {for: 7h25m, always: {replicas: [13, 20]}}
  - {for: 5m, at_end: {ready: [30, 30]}}
---
story: a known event is ready in time and is not learned
config: |
  targets:
    - name: app
      startup: 8m
      events: [{name: sale, date: 2026-03-03, start: "18:00", duration: 2h, factor: 3x}]
phases:
  - {for: 17h45m, always: {change: [-1, 1]}}
  - {for: 15m, at_end: {ready: [40, 54], reason: the event "sale"}}
  - {for: 2h, load: 3000, restart: true, most_late: 0.01, always: {replicas: [40, 60]}}
  - {for: 3h, load: 1000}
  - {for: 22h, always: {forecast: [950, 1050]}}
---
story: a range that is excluded afterwards is not expected again
config: "targets: [{name: app, startup: 8m}]"
days: 3
history: [{for: 12h, load: 1000}, {for: 1h, load: 3000}, {for: 11h, load: 1000}]
phases:
  - {for: 11h55m, override: {kind: exclude, from: -12h10m, until: -10h50m}, always: {forecast: [900, 1150]}}
---
story: a range that is not excluded is expected again
config: "targets: [{name: app, startup: 8m}]"
days: 3
history: [{for: 12h, load: 1000}, {for: 1h, load: 3000}, {for: 11h, load: 1000}]
phases:
  - {for: 11h55m, at_end: {forecast: [1500, 3500]}}
---
story: a load test that is excluded beforehand is served and not learned
config: "targets: [{name: app, startup: 8m}]"
days: 3
history:
  - {for: 12h, load: 1000, override: {kind: exclude, from: 12h, until: 13h}}
  - {for: 1h, load: 3000, at_end: {ready: [39, 70]}}
  - {for: 11h, load: 1000}
phases:
  - {for: 14h, always: {forecast: [900, 1150]}}
---
story: a reset forgets the history and shrinks nothing in haste
config: "targets: [{name: app, startup: 8m}]"
days: 3
history: [{for: 12h, load: 1000}, {for: 1h, load: 3000}, {for: 11h, load: 1000}]
phases:
  - {for: 10m, override: {kind: reset}, always: {never: scale-in}}
  - {for: 13h, always: {forecast: [900, 1150]}}
