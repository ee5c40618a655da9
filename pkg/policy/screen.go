package policy

// Readings beyond these bounds come from a broken pipeline.
const (
	maxLoad     = 1e12
	maxLatency  = 24 * 60 * 60
	maxReplicas = 1_000_000
	// maxUtilization leaves room for CPU that is measured against a request, not a limit.
	maxUtilization = 10
	// maxShare leaves room for a ratio of two counters that were read a moment apart.
	maxShare = 1.05
)

// screen drops the readings that cannot be true, and returns their number.
func (o *Observation) screen() (rejected int) {
	check := func(r *Reading, most float64) {
		if r.Known && !(r.Value >= 0 && r.Value <= most) {
			rejected++
			r.Known = false
		}
		if !r.Known {
			r.Value = 0
		}
	}
	check(&o.Load, maxLoad)
	if o.Load.Known && o.Load.Value == 0 { // without requests these are 0/0, which is no fault
		o.Latency, o.Late, o.Errors = Reading{}, Reading{}, Reading{}
	}
	check(&o.Utilization, maxUtilization)
	check(&o.Latency, maxLatency)
	check(&o.Late, maxShare)
	check(&o.Errors, maxShare)
	check(&o.Ready, maxReplicas)
	check(&o.Starting, maxReplicas)
	check(&o.Wanted, maxReplicas)
	o.Late.Value, o.Errors.Value = min(o.Late.Value, 1), min(o.Errors.Value, 1)
	return rejected
}
