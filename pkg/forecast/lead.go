package forecast

import "math"

const (
	levelInputs      = 6
	inputsPerPattern = 3
	inputCount       = levelInputs + inputsPerPattern*patternCount + 1
	clueCount        = 12
	// trialCount is the number of forecasts that a lead has waiting for their outcome.
	trialCount = 7

	// A lead remembers leadMemory seconds, and at least leadTrials outcomes.
	leadMemory = 10 * day
	leadTrials = 500
	// RecentError averages over this many horizons.
	recentHorizons = 12
	// firstError is the relative error of the root that is assumed before any is seen.
	firstError = 0.05
	// An error beyond outlierScales times the expected one counts as if it were that large.
	outlierScales = 6
	// maxSurprise does the same for the model of the error's size.
	maxSurprise = 12
	// That model attends most to large and upward errors, which are the ones that
	// hurt. The histogram keeps the quantiles true on both sides.
	upwardBias, tailBias = 0.8, 0.25
	// maxExponent bounds the logarithm of the expected error over the usual one.
	maxExponent = 3
	// The weights, in samples, of the beliefs that the series stays where it is
	// and that its errors keep their size.
	centreRidge = 20
	scaleRidge  = 20
)

// A lead forecasts one horizon. One regression gives the centre, a second the size
// of the error, and a histogram the shape of errors divided by that size.
type lead struct {
	CentreGram    [inputCount * (inputCount + 1) / 2]float32
	CentreMoments [inputCount]float32
	CentreWeights [inputCount]float32
	ScaleGram     [clueCount * (clueCount + 1) / 2]float32
	ScaleMoments  [clueCount]float32
	ScaleWeights  [clueCount]float32
	// UsualError and RecentError are mean absolute errors, over days and over a few horizons.
	UsualError, RecentError float64
	Outcomes                float64
	Errors                  histogram

	Trials        [trialCount]trial // a ring
	Oldest, Count uint8
	LastTrial     float64
}

// A trial is a forecast that waits for its outcome.
type trial struct {
	Made                 float64
	Inputs               [inputCount]float32
	Clues                [clueCount]float32
	Base, Centre         float32
	Scale, ScaleExponent float32
}

type prediction struct {
	centre, scale float64
	trial         trial
}

// predict forecasts the moment of which the profiles expect then. own is the index
// of the memory that is near the lead's horizon.
func (l *lead) predict(r *recent, s *seasons, then *outlook, own int, ahead float64) prediction {
	var t trial
	t.setInputs(r, s, then, own)
	// Until it has learned better, a lead believes in the daily shape and in spikes.
	believed := r.Levels[0] + then.spike() + float64(t.Inputs[levelInputs+inputsPerPattern*daily])
	// The weights were learned on noise around a level, and would pull a new level back to the old.
	learned := dot(l.CentreWeights[:], t.Inputs[:])
	doubted := r.shifted(ahead) * learned
	centre := clamp(believed+learned-doubted, 0, r.ceiling())

	least := resolution*r.Levels[0] + tiny
	usual := max(l.UsualError, l.assumedError()*r.Levels[0]) + least
	roughness := r.Roughness[dayAgo] + least
	missed := func(profile int) float32 {
		if then[profile].miss == 0 {
			return 0
		}
		return logRatio(then[profile].miss+least, s.Profiles[profile].Miss+least)
	}
	roughThen := roughness
	if then[rough].known {
		roughThen = then[rough].mean + least
	}
	// Each clue to the size of the error is near 0 in ordinary times.
	t.Clues = [clueCount]float32{
		1,
		logRatio(l.RecentError+least, usual),
		logRatio(r.Roughness[minutesAgo]+least, roughness),
		logRatio(r.Roughness[hourAgo]+least, roughness),
		logRatio(roughThen, roughness),
		logRatio(centre, r.Levels[dayAgo]+tiny),
		logRatio(math.Abs(r.Levels[0]-r.Levels[slower(own, 2)])+usual, 2*usual), // far from the level
		logRatio(max(0, centre-r.Levels[slower(own, 1)])+usual, 1.5*usual),      // rising
		logRatio(max(0, r.Peak-centre)+usual, 3*usual),                          // lately much higher
		logRatio(then.spike()+usual, usual),
		missed(cyclic),
		missed(minutes),
	}
	exponent := clamp(dot(l.ScaleWeights[:], t.Clues[:]), -maxExponent, maxExponent)
	// The old level may still come back, which stays within this many errors.
	const comeback = 3
	scale := max(usual*math.Exp(exponent), math.Abs(doubted)/comeback)
	t.Base, t.Centre, t.Scale, t.ScaleExponent = float32(believed), float32(centre), float32(scale), float32(exponent)
	return prediction{centre, scale, t}
}

// assumedError is the least relative error that so few outcomes allow. Without it a
// flat start would pass for certainty, and the first change for a law.
func (l *lead) assumedError() float64 {
	return max(resolution, firstError/(1+l.Outcomes/priorOutcomes))
}

func slower(memory, by int) int { return min(memory+by, memoryCount-1) }

// setInputs describes the past by the differences between ever slower averages,
// of the series and of each pattern, so that a shift of the level changes nothing.
func (t *trial) setInputs(r *recent, s *seasons, then *outlook, own int) {
	from, previous := max(0, min(own-2, memoryCount-levelInputs)), r.Levels[0]
	for i := range levelInputs {
		level := r.Levels[slower(from, i+1)]
		t.Inputs[i], previous = float32(previous-level), level
	}
	short, long := max(own, 1), slower(own, 2)
	for i := range patternCount {
		if p := &s.Profiles[i]; p.PastKnown && then[i].known {
			inputs := t.Inputs[levelInputs+inputsPerPattern*i:]
			inputs[0] = float32(then[i].mean - p.Past[0])
			inputs[1] = float32(p.Past[0] - p.Past[short])
			inputs[2] = float32(p.Past[short] - p.Past[long])
		}
	}
	t.Inputs[inputCount-1] = float32(then.spike())
}

// logRatio is about ln(x/usual), but stays moderate when x is 0 or huge.
func logRatio(x, usual float64) float32 {
	const cushion, most = 0.2, 20
	ratio := float32(x/usual+cushion) * (1 / (1 + cushion))
	if ratio > most {
		ratio = most
	}
	// The bits of a float are a piecewise linear logarithm, which is exact enough for a clue.
	const one, perDoubling = 127 << 23, 1 << 23
	return float32(int32(math.Float32bits(ratio))-one) * (math.Ln2 / perDoubling)
}

func (l *lead) wantsTrial(now, horizon float64) bool {
	return l.Count < trialCount && now-l.LastTrial >= horizon/trialCount
}

func (l *lead) addTrial(now float64, p prediction) {
	p.trial.Made, l.LastTrial = now, now
	l.Trials[(l.Oldest+l.Count)%trialCount] = p.trial
	l.Count++
}

// settle closes the trials that are due. One whose moment fell in a gap teaches nothing.
func (l *lead) settle(now, root, step, horizon float64, learn bool) {
	for l.Count > 0 {
		t := &l.Trials[l.Oldest%trialCount]
		overdue := now - t.Made - horizon
		if overdue < -step/2 {
			return
		}
		if learn && overdue <= max(step, horizon/trialCount) {
			l.learn(t, root, max(step, horizon/trialCount), horizon)
		}
		l.Oldest, l.Count = (l.Oldest+1)%trialCount, l.Count-1
	}
}

func (l *lead) learn(t *trial, root, spacing, horizon float64) {
	miss := root - float64(t.Centre)
	// A forecast made at zero load has next to no scale; the outcome gives it one.
	least := l.assumedError() * root
	scale := max(float64(t.Scale), least)
	surprise := math.Abs(miss) / scale
	fade := min(spacing/leadMemory, 1.0/leadTrials)

	if l.Outcomes == 0 {
		l.UsualError, l.RecentError = scale, scale
	}
	l.Outcomes++
	size := min(surprise, maxSurprise) * scale
	l.UsualError += max(3*fade, 1/(l.Outcomes+2)) * (size - l.UsualError)
	l.RecentError += spacing / (spacing + recentHorizons*horizon + 8*spacing) * (size - l.RecentError)
	l.Errors.add(miss/scale, max(fade, 1/(l.Outcomes+priorOutcomes)))

	// Forecasts that overlap tell less than their number suggests.
	overlap := float32(max(1, horizon/spacing/2))
	// Weighing by the usual error rather than this trial's lets the rare, steep moments teach the most.
	unit := max(l.UsualError, least, tiny)
	weight := outlierScales / max(surprise, outlierScales) / (unit * unit)
	if t.Base > 0 || root > 0 {
		centre := regression{l.CentreGram[:], l.CentreMoments[:], l.CentreWeights[:]}
		centre.learn(t.Inputs[:], float32(root)-t.Base, float32(weight), float32(1-fade), centreRidge*overlap)
	}
	surprise *= (1 + tailBias*surprise) / (1 + 2*tailBias) * (1 + math.Copysign(upwardBias, miss))
	// One step of a gamma regression with a log link.
	sizes := regression{l.ScaleGram[:], l.ScaleMoments[:], l.ScaleWeights[:]}
	sizes.learn(t.Clues[:], t.ScaleExponent+float32(min(surprise, maxSurprise)-1), 1, float32(1-fade), scaleRidge*overlap)
}
