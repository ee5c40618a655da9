package policy

import "math"

// lateness corrects the queueing model by measurement. It explains late requests
// as a floor that no count removes, plus those of a queue that is somewhat busier
// than it looks, plus those caught in a backlog.
type lateness struct {
	// Strain is the logarithm of the factor by which the queue is busier than it looks.
	Strain float64
	// Evenness is the logarithm of the factor on the queue's slack: positive when
	// requests are more alike than the textbook assumes, and negative when less.
	Evenness float64
	// Floor is the share of requests that are late at any utilisation.
	Floor float64
	// Backlog is the modelled queue beyond capacity, in seconds of the replicas' work.
	Backlog float64
	// Absorbed is the share of requests that are in time while replicas are overloaded but the
	// backlog is still short. It is high where the SLO is long against the time that a queue takes to fill.
	Absorbed float64
	// Calm counts the intervals since there was one.
	Calm float64
	// Lessons counts those learned since the capacity was last far from LessonsAt.
	Lessons, LessonsAt float64
}

const (
	mostStrain = 1.2
	// Requests that are all alike double the slack, and a wide mix divides it by several.
	leastEvenness, mostEvenness = -1.5, 0.9
	// Clients are assumed to give up after this many times the SLO's latency.
	patienceInLimits = 4
)

// usable is the share of a replica's capacity at which the corrected queue is full.
func (l *lateness) usable() float64 { return math.Exp(-l.Strain) }

// leftOf returns what the floor leaves of a share of requests that may be late. It never takes all.
func (l *lateness) leftOf(share float64) float64 { return max(share-l.Floor, share/5) }

// overload advances a backlog by one interval, and returns the share of its
// requests that met a backlog too long for limit.
func overload(backlog *float64, utilization, elapsed, limit float64) float64 {
	// The rest of the limit is for the request's own work, and for waiting by chance.
	const tolerable = 0.75
	excess, growth := *backlog-tolerable*limit, (utilization-1)*elapsed
	*backlog = clamp(*backlog+growth, 0, patienceInLimits*limit)
	worst := max(excess, excess+growth)
	if worst <= 0 {
		return 0
	}
	return min(1, worst/math.Abs(growth))
}

// share joins the requests that a backlog caught with those that a steady queue would make late.
func (l *lateness) share(caught, queued float64) float64 {
	return caught + (1-caught)*min(queued, 1-l.Absorbed)
}

func (l *lateness) predict(s *step, q queue, capacity float64, cfg *Config) float64 {
	utilization := s.load / (s.ready * capacity)
	caught := overload(&l.Backlog, utilization, s.elapsed, cfg.Latency.Seconds())
	l.Calm++
	if caught > 0 || utilization >= 1 || s.Latency.Value > cfg.Latency.Seconds() || s.Utilization.Value >= saturated && s.Late.Value > 0.5 {
		l.Calm = 0
	}
	if utilization >= 1 && caught == 0 && s.Late.Known && s.trusted() {
		const gain = 0.03
		l.Absorbed += gain * (1 - s.Late.Value - l.Absorbed)
	}
	return min(1, l.Floor+l.share(caught, q.late(utilization/l.usable())))
}

// learn shares the gap between measured and predicted lateness among the floor and
// the queue, by their parts in the prediction. The queue's part goes through the
// inverse of the model, whose slope turns a ratio of lateness into one of utilisation.
func (l *lateness) learn(s *step, q queue, capacity float64, cfg *Config) {
	const (
		// The gain falls from firstGain to lastGain as lessons accumulate.
		firstGain, lastGain = 0.1, 0.01
		// A lesson counts in full when it could have seen this many late requests.
		enoughLate = 5
		worstRatio = 20
	)
	if !s.Late.Known || s.load == 0 || l.Calm < 2 {
		return
	}
	l.relax(s, s.load/(s.ready*capacity), cfg)
	const resized = 1.4
	if capacity > resized*l.LessonsAt || resized*capacity < l.LessonsAt {
		l.Lessons, l.LessonsAt = 0, capacity
	}
	allowance := cfg.allowance()
	queued := q.late(s.load / (s.ready * capacity * l.usable()))
	expected := l.Floor + queued + allowance/2
	weight := min(1, expected*s.load*s.elapsed/enoughLate)
	l.Lessons += weight
	gain := weight * max(lastGain, firstGain/(1+l.Lessons*firstGain/10))
	gap := min(gain*(s.Late.Value-l.Floor-queued)/expected, gain*worstRatio/weight, 1)

	// A small part is granted to each cause, or one that is at 0 could never grow.
	seed := allowance / 20
	if s.Utilization.Value < saturated { // full replicas say nothing of a floor
		l.Floor = clamp(l.Floor+gap*(l.Floor+seed), 0, 1)
	}
	excess := 2 * gap * (queued + seed) / expected // in ln(late)
	const typicalDepth = 4                         // the fall of ln(late) with ln(slack) where a queue is usually run
	l.Evenness = clamp(l.Evenness-excess/typicalDepth, leastEvenness, mostEvenness)
	if l.Strain > 0 || l.Evenness == leastEvenness {
		l.Strain = clamp(l.Strain+excess/q.steepness(), 0, mostStrain)
	}
}

// relax lets go of a strain that is not borne out. Strain buys a surplus, and a surplus
// hides the evidence against it, so it must not need much evidence to fall.
func (l *lateness) relax(s *step, utilization float64, cfg *Config) {
	const (
		// Strain fades over this time while nothing is late, and ever more slowly as more is.
		memory = day / 2
		// An interval that should have been mostly late, and was not, closes this share of the gap.
		gain = 0.2
	)
	if l.Strain == 0 {
		return
	}
	doubt := 5 * s.Late.Value / cfg.allowance()
	l.Strain *= 1 - s.elapsed/(s.elapsed+memory*(1+doubt*doubt))
	if over := math.Log(utilization / l.usable()); over > 0 && s.Late.Value < l.Floor+cfg.allowance() {
		const enoughRequests = 20
		l.Strain -= gain * min(over, l.Strain) * min(1, s.load*s.elapsed/enoughRequests)
	}
}
