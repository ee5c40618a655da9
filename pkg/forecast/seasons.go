package forecast

import "math"

// The profiles. Each of the first four learns what those before it leave unexplained.
const (
	daily   = iota // the broad shape of a day
	weekly         // how each day of the week differs from that
	cyclic         // a period found in the data, such as an hourly job
	minutes        // what happens at the same minute of every day
	rough          // how rough the series is at each time of day
	profileCount

	patternCount = rough // the profiles that predict the value
)

const (
	minute = 60
	day    = 24 * 60 * minute
)

var shapes = [profileCount]shape{
	daily:   {width: 15 * minute, gain: 0.2, smooth: true},
	weekly:  {width: 30 * minute, gain: 0.4, smooth: true, wary: true},
	cyclic:  {width: minute, gain: 0.04},
	minutes: {width: minute, gain: 0.2},
	rough:   {width: 30 * minute, gain: 0.2, smooth: true},
}

// seasons holds everything that repeats.
type seasons struct {
	Profiles [profileCount]profile
	Daily    [day / (15 * minute)]bin
	Weekly   [7 * day / (30 * minute)]bin
	Cyclic   [longestPeriod]bin
	Minutes  [day / minute]bin
	Rough    [day / (30 * minute)]bin
	Finder   periodFinder
	// Baseline is the level from which the narrow profiles measure.
	Baseline        float64
	BaselineOnDaily bool // whether it is measured from the daily profile, or from 0
}

// A sample is a value with what the profiles need to know about its timing.
type sample struct {
	local          float64 // seconds since 1970 on the local clock
	root, previous float64
	elapsed, step  float64
	learn          bool
}

type outlook [profileCount]expectation

func (s *seasons) bins() [profileCount][]bin {
	return [...][]bin{s.Daily[:], s.Weekly[:], s.Cyclic[:s.Finder.period()], s.Minutes[:], s.Rough[:]}
}

// at returns what each profile expects of the sample at a local time.
func (s *seasons) at(local float64) (o outlook) {
	for i, bins := range s.bins() {
		o[i] = s.Profiles[i].at(&shapes[i], bins, local)
	}
	return o
}

func (o *outlook) spike() float64 { return o[cyclic].spike + o[minutes].spike }

// add takes a sample, and what was expected of it.
func (s *seasons) add(x sample, now *outlook, gains *averages) {
	for i := range s.Profiles {
		s.Profiles[i].follow(now[i], gains)
	}
	if !x.learn {
		return
	}
	change := math.Abs(x.root - x.previous)
	// Samples that are minutes apart are joined by a line, so that every bin is visited.
	if x.elapsed > minute && x.elapsed < 2*x.step {
		for back := (math.Ceil(x.elapsed/minute) - 1) * minute; back > 0; back -= minute {
			between := s.at(x.local - back)
			s.learn(x.local-back, x.root+(x.previous-x.root)*back/x.elapsed, change, minute, &between)
		}
		x.elapsed = minute
	}
	s.learn(x.local, x.root, change, x.elapsed, now)
}

func (s *seasons) learn(local, root, change, elapsed float64, expected *outlook) {
	bins := s.bins()
	teach := func(i int, x float64) { s.Profiles[i].learn(shapes[i], bins[i], local, x) }
	teach(daily, root)
	teach(rough, change)

	left := root - expected[daily].mean
	if expected[daily].known {
		teach(weekly, left)
	}
	if s.Profiles[minutes].Closed.Count == 0 || s.BaselineOnDaily != expected[daily].known {
		s.Baseline, s.BaselineOnDaily = left, expected[daily].known
	}
	left -= s.Baseline
	s.Baseline += (left - expected.spike()) * elapsed / (elapsed + memories[quarterAgo])
	teach(cyclic, left)
	teach(minutes, left-expected[cyclic].mean-expected[cyclic].spike)

	if s.Finder.add(local, root) {
		s.Cyclic, s.Profiles[cyclic] = [longestPeriod]bin{}, profile{}
	}
}
