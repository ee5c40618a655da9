package policy_test

import (
	"testing"
	"time"

	"github.com/headroom-project/headroom/pkg/policy"
)

func TestANewControllerCoversItsForecastBandOnARamp(t *testing.T) {
	const capacity = 40
	m := policy.NewMPC(policy.Config{Interval: time.Second, Startup: 3 * time.Second, Latency: 600 * time.Millisecond, Objective: 0.99, Min: 2, Max: 100})
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	for _, load := range []float64{0, 1, 29, 31, 33, 21, 28, 31, 40, 48, 59, 72, 63, 75} {
		now = now.Add(time.Second)
		d := m.Step(policy.Observation{Time: now, Load: policy.Known(load), Utilization: policy.Known(load / (2 * capacity)),
			Latency: policy.Known(0.11), Late: policy.Known(0), Ready: policy.Known(2)})
		if 0.9*float64(d.Replicas)*d.Model.Capacity < d.Outlook.High {
			t.Errorf("at a load of %g, %d replicas: %s", load, d.Replicas, d.Reason)
		}
	}
}
