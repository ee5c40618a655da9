package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/headroom-project/headroom/internal/backtest"
)

func tables(sets []set) string {
	var out strings.Builder
	out.WriteString("\n### Summary\n\n")
	header(&out, "Traces", "Service", "SLO met: Headroom", "HPA at 70%", "Q-learning", "Worst budget",
		"Cost / tuned HPA", "Cost / HPA at 70%", "Cost / static", "Scalings / tuned HPA", "Wins, ties, losses, misses")
	for _, s := range sets {
		for _, service := range services {
			summary(&out, s.name, service.name, slices.DeleteFunc(slices.Clone(s.runs), func(r run) bool { return r.service != service.name }))
		}
		summary(&out, "**"+s.name+"**", "**all**", s.runs)
	}
	for _, s := range sets {
		fmt.Fprintf(&out, "\n### Each run: %s\n\n", s.name)
		header(&out, "Trace", "Service", "Headroom", "Tuned HPA", "HPA at 70%", "Q-learning", "Static", "Headroom's cost / tuned HPA", "Tuned to")
		for _, r := range s.runs {
			tuned := r.Policy(backtest.HPATuned)
			row(&out, r.trace, r.service, r.cell(backtest.Headroom), r.cell(backtest.HPATuned), r.cell(backtest.HPA),
				r.cell(backtest.QLearning), r.cell(backtest.Static), r.standing(), tuned.Setting)
		}
	}
	out.WriteString("\n")
	return out.String()
}

func summary(out *strings.Builder, traces, service string, runs []run) {
	worst, outcomes := 0.0, map[backtest.Outcome]int{}
	for _, r := range runs {
		worst = max(worst, r.Policy(backtest.Headroom).BudgetUsed)
		outcomes[r.Verdict.Outcome]++
	}
	row(out, traces, service, met(runs, backtest.Headroom), met(runs, backtest.HPA), met(runs, backtest.QLearning),
		fmt.Sprintf("%.0f%%", math.Ceil(100*worst)),
		costRatio(runs, backtest.HPATuned), costRatio(runs, backtest.HPA), costRatio(runs, backtest.Static), scalingsRatio(runs),
		fmt.Sprintf("%d, %d, %d, %d", outcomes[backtest.Wins], outcomes[backtest.Ties], outcomes[backtest.Loses], outcomes[backtest.Misses]))
}

func met(runs []run, policy string) string {
	n := 0
	for _, r := range runs {
		if r.Policy(policy).Met {
			n++
		}
	}
	return fmt.Sprintf("%d of %d", n, len(runs))
}

// costRatio is the geometric mean over the runs in which the rival held the
// SLO. One in which Headroom missed it counts as 1 at best.
func costRatio(runs []run, rival string) string {
	var logs, n float64
	for _, r := range runs {
		own, other := r.Policy(backtest.Headroom), r.Policy(rival)
		if !other.Met {
			continue
		}
		ratio := own.ReplicaHours / other.ReplicaHours
		if !own.Met {
			ratio = max(ratio, 1)
		}
		logs, n = logs+math.Log(ratio), n+1
	}
	if n == 0 {
		return "–"
	}
	return fmt.Sprintf("%.2f", math.Exp(logs/n))
}

// scalingsRatio divides totals, since a tuned HPA may never scale at all.
func scalingsRatio(runs []run) string {
	var own, tuned float64
	for _, r := range runs {
		own += float64(r.Policy(backtest.Headroom).Scalings)
		tuned += float64(r.Policy(backtest.HPATuned).Scalings)
	}
	return fmt.Sprintf("%.2f", own/max(tuned, 1))
}

// cell gives a policy's mean replicas and budget used, struck out if it missed the SLO.
func (r run) cell(policy string) string {
	s := r.Policy(policy)
	if !s.Met {
		return fmt.Sprintf("~~%.1f~~ (%.0f%%)", s.MeanReplicas, math.Ceil(100*s.BudgetUsed))
	}
	return fmt.Sprintf("%.1f (%.0f%%)", s.MeanReplicas, 100*s.BudgetUsed)
}

func (r run) standing() string {
	ratio := r.Policy(backtest.Headroom).ReplicaHours / r.Policy(backtest.HPATuned).ReplicaHours
	if outcome := r.Verdict.Outcome; outcome == backtest.Loses || outcome == backtest.Misses {
		return fmt.Sprintf("**%.2f, %s**", ratio, outcome)
	}
	return fmt.Sprintf("%.2f", ratio)
}

func header(out *strings.Builder, names ...string) {
	row(out, names...)
	out.WriteString(strings.Repeat("|---", len(names)) + "|\n")
}

func row(out *strings.Builder, cells ...string) {
	fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
}
