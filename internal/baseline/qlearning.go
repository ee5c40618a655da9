package baseline

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/headroom-project/headroom/pkg/policy"
)

const (
	// An episode is how long one pair of thresholds is tried before it is judged.
	episode = 10 * time.Minute
	// calm is how long after any change the count may not fall.
	calm         = 2 * time.Minute
	learningRate = 0.1
	discount     = 0.7
	// exploration is the chance of a random move.
	exploration = 0.05
	// latePrice makes an episode that spends exactly its budget as bad as a fleet that is a quarter idle.
	latePrice = 0.25
	// worstBurn caps an episode's lateness, in budgets, so that one incident does not bar a setting for good.
	worstBurn = 20
)

var (
	// scaleOutLevels are the thresholds for scaling out; scaleInLevels are shares of that threshold.
	scaleOutLevels = [...]float64{0.4, 0.5, 0.6, 0.7, 0.8, 0.9}
	scaleInLevels  = [...]float64{0.5, 0.65, 0.8}
	// moves are the learner's actions: keep the thresholds, or move one by a level.
	moves = [...]levels{{0, 0}, {-1, 0}, {1, 0}, {0, -1}, {0, 1}}
)

// levels index scaleOutLevels and scaleInLevels. They are the learner's state.
type levels struct{ Out, In int }

func (l levels) thresholds() (in, out float64) {
	return scaleOutLevels[l.Out] * scaleInLevels[l.In], scaleOutLevels[l.Out]
}

func (l levels) moved(by levels) levels {
	return levels{min(max(l.Out+by.Out, 0), len(scaleOutLevels)-1), min(max(l.In+by.In, 0), len(scaleInLevels)-1)}
}

// QLearning scales out above one utilisation and in below another, and learns
// both by Q-learning. Its reward falls with idle replicas and with lateness.
type QLearning struct {
	cfg   policy.Config
	state qState
}

type qState struct {
	// Values holds the expected reward of each move from each pair of levels.
	Values [len(scaleOutLevels)][len(scaleInLevels)][len(moves)]float64
	// The levels in force are From after moves[Move].
	From levels
	Move int
	// Draws counts the random choices made, and seeds the next.
	Draws uint64
	// Idle and Late are sums over the Steps of this episode.
	Idle, Late float64
	Steps      int
	// Changed is when the count was last changed, or first seen, in Unix nanoseconds.
	Changed int64
}

// NewQLearning returns a learner that starts with thresholds of 46% and 70%.
func NewQLearning(cfg policy.Config) *QLearning {
	return &QLearning{cfg: cfg, state: qState{From: levels{Out: 3, In: 1}}}
}

// Reconfigure changes the configuration and keeps what was learned.
func (q *QLearning) Reconfigure(cfg policy.Config) { q.cfg = cfg }

// Step takes the observation of one interval and returns the count wanted from now on.
func (q *QLearning) Step(obs policy.Observation) policy.Decision {
	s := look(&obs, &q.cfg)
	late, lateKnown := s.read(obs.Late, maxShare)
	if !s.counted || !s.measured {
		return s.blind(&q.cfg)
	}
	if lateKnown && !q.cfg.Shadow { // in shadow mode the reward is another autoscaler's
		q.learn(1-min(s.utilization*s.ready/float64(max(s.current, 1)), 1), late)
	}
	now := obs.Time.UnixNano()
	if q.state.Changed == 0 || now < q.state.Changed {
		q.state.Changed = now
	}

	in, out := q.levels().thresholds()
	wish, middle := s.current, s.replicasAt((in+out)/2)
	switch {
	case s.utilization > out:
		wish = max(middle, s.current)
	case s.utilization < in && now-q.state.Changed >= int64(calm):
		wish = min(middle, s.current)
	}
	d := s.decide(&q.cfg, wish, fmt.Sprintf("utilisation is %d%%, and the learned thresholds are %d%% and %d%%",
		percent(s.utilization), percent(in), percent(out)))
	if d.Replicas != s.current && !q.cfg.Shadow {
		q.state.Changed = now
	}
	return d
}

func (q *QLearning) levels() levels { return q.state.From.moved(moves[q.state.Move]) }

// learn adds a step to the episode. At its end it judges the last move and picks the next.
func (q *QLearning) learn(idle, late float64) {
	st := &q.state
	st.Idle, st.Late, st.Steps = st.Idle+idle, st.Late+late, st.Steps+1
	if time.Duration(st.Steps)*max(q.cfg.Interval, time.Second) < max(episode, 2*q.cfg.Startup) {
		return
	}
	steps, allowance := float64(st.Steps), 1-q.cfg.Objective
	if !(allowance > 0 && allowance < 1) {
		allowance = 0.01
	}
	reward := -st.Idle/steps - latePrice*min(st.Late/steps/allowance, worstBurn)

	here := q.levels()
	value, next := &st.Values[st.From.Out][st.From.In][st.Move], st.Values[here.Out][here.In][:]
	*value += learningRate * (reward + discount*slices.Max(next) - *value)

	st.Draws++
	st.From, st.Move = here, slices.Index(next, slices.Max(next))
	if random := rand.New(rand.NewPCG(st.Draws, st.Draws)); random.Float64() < exploration {
		st.Move = random.IntN(len(moves))
	}
	st.Idle, st.Late, st.Steps = 0, 0, 0
}

func percent(share float64) int { return int(100*share + 0.5) }

// MarshalBinary returns all that has been learned, without the configuration.
func (q *QLearning) MarshalBinary() ([]byte, error) { return encode(qLearningFormat, q.state) }

// UnmarshalBinary restores what MarshalBinary returned. After an error the learner is unchanged.
func (q *QLearning) UnmarshalBinary(data []byte) error {
	return decode(qLearningFormat, data, &q.state)
}
