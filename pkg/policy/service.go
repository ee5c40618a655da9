package policy

import "math"

// service estimates what one replica can do.
type service struct {
	// Capacity is the load at which a replica is full; 0 until it is measured.
	Capacity float64
	// Noise is the mean relative distance of a reading from Capacity, and Bias the
	// recent signed mean of that distance. A large Bias is a release or a resize.
	Noise, Bias float64
	Readings    float64
	// Full counts the intervals in a row in which replicas were full though they should not be.
	Full float64
	// Concurrency is the number of requests served at once; 0 until it is measured.
	Concurrency float64
	// Latency is the smoothed mean response time, and Quickest the time without waiting.
	// They are used only when utilisation is not reported.
	Latency, Quickest float64
	UtilizationAt     float64
}

const (
	// capacityGain is the weight of a good reading, and changeGain that of one
	// which confirms a change.
	capacityGain = 0.17
	changeGain   = 0.6
	// fewRequests is the count at which an interval's readings get half their weight.
	fewRequests = 50
	// idle is the utilisation under which overheads hide the work of requests.
	idle = 0.05
)

func (v *service) learn(s *step, cfg *Config, churn float64) {
	if s.load*s.elapsed < 0.5 { // not one request
		return
	}
	// Readings count for less when they rest on few requests, or on a changing set of replicas.
	const tolerableChurn = 0.15
	requests, unsettled := s.load*s.elapsed, churn/s.ready/tolerableChurn
	weight := requests / (requests + fewRequests) / (1 + unsettled*unsettled)

	// Utilisation is the better guide, and is missed only after a long silence.
	const silence = 240
	switch {
	case s.Utilization.Known:
		v.UtilizationAt = s.now
		v.fromUtilization(s, cfg, weight)
	case s.Latency.Known && s.Latency.Value > 0 && cfg.Capacity == 0 &&
		s.now-v.UtilizationAt > silence*cfg.Interval.Seconds():
		v.fromLatency(s, cfg, weight)
	}
}

func (v *service) fromUtilization(s *step, cfg *Config, weight float64) {
	utilization, each := s.Utilization.Value, s.load/s.ready
	if v.Capacity == 0 && cfg.Capacity > 0 {
		v.measure(cfg.Capacity, 1) // a stated capacity is worth one good reading
	}
	queueing := !s.Latency.Known || s.Latency.Value > cfg.Latency.Seconds()/2
	if utilization >= saturated && (queueing || v.Capacity == 0) {
		v.whenFull(each, s.Late.Value, weight)
		return
	}
	v.Full = 0
	// A generous SLO lets a backlog grow for a while, and load that only waits is not served.
	const waiting = 1.25 // times the work of a request
	if utilization >= saturated && each > v.Capacity && s.Latency.Value*v.Capacity > waiting*v.Concurrency {
		return
	}
	if utilization < idle && v.Capacity > 0 {
		weight *= utilization / idle / 10
	}
	if utilization < idle/50 {
		return
	}
	v.measure(each/min(utilization, 1), weight)

	const busiest = 0.9 // beyond it the wait is too sensitive to tell anything
	if busy := each / v.Capacity; s.Latency.Value > 0 && max(busy, utilization) < busiest && s.Late.Value < 0.5 {
		v.measureConcurrency(s.Latency.Value*v.Capacity, busy, weight)
	}
}

// whenFull handles replicas that are full, which only shows that their capacity is at most each.
func (v *service) whenFull(each, late, weight float64) {
	const (
		// Replicas may be full for this many intervals because of a backlog or of warm-up.
		grace = 1.5
		// shortfall is a guess at how much of the load they serve.
		shortfall = 0.8
		// plausible is the utilisation from which the model can explain full replicas.
		plausible = 0.9
	)
	switch {
	case v.Capacity == 0:
		v.Capacity = each * shortfall
	case each/v.Capacity > plausible:
		v.Full = -grace // a backlog is building, and will take time to clear
	default:
		if v.Full += weight * (1 + late); v.Full > grace {
			v.Capacity, v.Full, v.Readings = max(each*shortfall, v.Capacity/2), 0, min(v.Readings, 1)
		}
	}
}

func (v *service) measure(capacity, weight float64) {
	if v.Readings == 0 {
		const firstNoise = 0.1
		v.Capacity, v.Readings, v.Noise = capacity, weight, firstNoise
		return
	}
	const outlier, biasGain, noiseGain = 4, 0.4, 0.02
	miss, limit := math.Log(capacity/v.Capacity), outlier*v.Noise+0.01
	clipped := clamp(miss, -limit, limit)
	v.Readings += weight
	v.Bias += biasGain * weight * (clipped - v.Bias)
	v.Noise += weight * max(noiseGain, 1/(v.Readings+4)) * (math.Abs(clipped) - v.Noise)

	// Noisy readings are averaged for longer.
	const quiet = 0.03
	gain := max(capacityGain*min(1, quiet/(v.Noise+1e-9)), 1/v.Readings)
	if math.Abs(v.Bias) > limit/2 && v.Bias*miss > 0 {
		gain, clipped = changeGain, clamp(miss, -1, 1)
	}
	v.Capacity *= math.Exp(min(gain*weight, 1) * clipped)
}

// measureConcurrency inverts residence, by one fixed-point step a reading.
func (v *service) measureConcurrency(measured, utilization, weight float64) {
	if v.Concurrency == 0 {
		v.Concurrency = solve(func(c float64) float64 { return residence(c, utilization) }, measured, 1, measured+1)
		return
	}
	const gain = 0.05
	miss := clamp(measured/residence(v.Concurrency, utilization)-1, -0.5, 0.5)
	v.Concurrency = max(1, v.Concurrency*(1+gain*weight*miss))
}

// fromLatency finds the number of workers that explains the wait. While there is
// no wait to see, that is a lower bound, which rises as replicas are taken away.
func (v *service) fromLatency(s *step, cfg *Config, weight float64) {
	const (
		smoothing = 0.3
		// Quickest rises by this share an hour, so that it can follow a slower release.
		forgetting = 0.02
		// leastWait is the smallest wait, as a share of the service time, that noise does not hide.
		leastWait = 0.05
		// Quickest includes some waiting, which makes a replica look larger than it is.
		caution = 0.86
	)
	tooSlow := s.Latency.Value > cfg.Latency.Seconds()
	if v.Latency == 0 {
		v.Latency = min(s.Latency.Value, cfg.Latency.Seconds()/4+s.Latency.Value/100)
		v.Quickest = v.Latency
	} else if tooSlow { // the cause may lie elsewhere, which is for the probe to find
		return
	}
	v.Latency += smoothing * weight * (s.Latency.Value - v.Latency)
	v.Quickest = min(v.Latency, v.Quickest*(1+forgetting*s.elapsed/3600))

	busyWorkers := s.load / s.ready * v.Quickest
	wait := max(s.Latency.Value/v.Quickest-1, leastWait)
	workersAt := func(u float64) float64 { return max(1, busyWorkers/u) }
	utilization := solve(func(u float64) float64 { return residence(workersAt(u), u) / workersAt(u) }, 1+wait, 0.01, 0.99)
	workers := workersAt(utilization)
	if wait > 2*leastWait || caution*workers/v.Quickest > v.Capacity {
		v.measure(caution*workers/v.Quickest, weight)
		v.Concurrency = max(1, v.Capacity*v.Quickest)
	}
}
