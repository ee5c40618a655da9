# Headroom's own early warnings, for Prometheus's rule_files.
# Every controller exports every target, so each rule takes the maximum over them.
# `headroom explain TARGET` gives a warning's cause in a sentence.
groups:
  - name: headroom-capacity
    rules:
      - alert: HeadroomForecastOverMax
        expr: max by (target) (headroom_target_warning{code="forecast-over-max"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} is forecast to outgrow replicas.max within an hour. Raise the maximum."
      - alert: HeadroomAtMax
        expr: max by (target) (headroom_target_warning{code="at-max"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} needs more replicas than replicas.max allows. Raise the maximum."
      - alert: HeadroomBudgetBurning
        expr: max by (target) (headroom_target_warning{code="budget-burning"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} is spending a week's error budget in under a day."
      - alert: HeadroomReplicasNotArriving
        expr: max by (target) (headroom_target_warning{code=~"not-arriving|replicas-failing"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The replicas that {{ $labels.target }} asked for do not become ready. Check quotas, scheduling and readiness probes."
      - alert: HeadroomNotCapacity
        expr: max by (target) (headroom_target_warning{code="not-capacity"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} is slow, and more replicas did not help. Look at its dependencies."

  - name: headroom-signals
    rules:
      - alert: HeadroomSignalStale
        expr: max by (target) (headroom_target_warning{code="blind"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} has no usable signal, so its replicas are held. Check its sources."
      - alert: HeadroomUndecided
        expr: max by (target) (headroom_target_warning{code="undecided"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} has had no data, or no count of its replicas. Check its signals."
      - alert: HeadroomLateData
        # The warning comes and goes with each batch, so it counts for a while after it was seen.
        expr: max by (target) (max_over_time(headroom_target_warning{code="late-data"}[3m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The samples of {{ $labels.target }} come too late to be used. Check the sender's clock, or raise the grace."

  - name: headroom-loop
    rules:
      - alert: HeadroomDecisionsStopped
        # One controller that lags behind the others has not stopped the decisions.
        expr: |
          count by (target) (headroom_target_warning{code="stale"})
            >= count by (target) (headroom_target_decision_timestamp_seconds)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Nothing is being decided for {{ $labels.target }}. Check the controllers and Kafka."
      - alert: HeadroomActuatorSilent
        expr: max by (target) (headroom_target_warning{code="actuator-silent"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The commands for {{ $labels.target }} get no answer. Check the actuator, NATS and ingest."
      - alert: HeadroomActuatorFailing
        expr: max by (target) (headroom_target_warning{code="actuator-failing"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The commands for {{ $labels.target }} fail or are refused."
      - alert: HeadroomConfigInvalid
        # By process, since each reads its own copy of the files.
        expr: headroom_config_valid == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not reload its config, and runs the old one. Run headroom check."
      - alert: HeadroomAbsent
        # With no controller, none of the warnings above can fire.
        expr: absent(headroom_controller_partitions)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No Headroom controller is being scraped, so replicas may be standing still."
