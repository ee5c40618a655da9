# A mailing goes out at 09:00 UTC, and within a minute the load is four times
# as high. CheckoutSlow fires from 09:01 to 09:08. By 09:12 the surge is over.
expect:
  - {name: it is lean before the surge, at_most: 6, until: "09:00"}
  - {name: it meets the surge, at_least: 8, by: "09:02"}
  - {name: it gives nothing back while the alert fires, never: scale-in, during: {alert: CheckoutSlow}}
  - {name: the alert's floor holds, at_least: 16, during: {alert: CheckoutSlow}}
  - {name: it gives the replicas back, at_most: 12, by: "09:30"}
