package main

import (
	"testing"

	"github.com/headroom-project/headroom/internal/backtest"
)

func TestAMissIsNeverASaving(t *testing.T) {
	against := func(hours float64, met, rivalMet bool) run {
		return run{Result: &backtest.Result{Policies: []backtest.Score{
			{Name: backtest.Headroom, ReplicaHours: hours, Met: met}, {Name: backtest.HPA, ReplicaHours: 100, Met: rivalMet},
		}}}
	}
	runs := []run{against(64, true, true), against(10, false, true), against(900, true, false)}
	if got := costRatio(runs, backtest.HPA); got != "0.80" {
		t.Errorf("got %s, want the geometric mean of 0.64 and 1", got)
	}
}
