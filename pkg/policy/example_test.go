package policy_test

import (
	"fmt"
	"time"

	"github.com/headroom-project/headroom/pkg/policy"
)

func ExampleMPC() {
	mpc := policy.NewMPC(policy.Config{
		Interval: 15 * time.Second, Startup: time.Minute,
		Latency: 450 * time.Millisecond, Objective: 0.99,
		Min: 2, Max: 20, Capacity: 80,
	})
	d := mpc.Step(policy.Observation{
		Time:  time.Date(2025, 3, 3, 9, 0, 0, 0, time.UTC),
		Load:  policy.Known(2000),
		Ready: policy.Known(12),
	})
	fmt.Println(d.Replicas, d.Warnings[0].Code)
	// Output: 20 at-max
}
