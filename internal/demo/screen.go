package demo

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

const (
	barWidth = 24
	row      = "%4s  %6s %-*s  %8s  %8s  %s\n"
)

func printIntroduction(w io.Writer, server string, slo stream.SLO) {
	fmt.Fprintf(w, "Starting Kafka, NATS and a sample service whose replicas take %s to start.\n", Replica("").Startup)
	fmt.Fprintf(w, "The SLO is %g%% of requests within %s; what a replica can do is learned. Ctrl-C ends the demo.\n", 100*slo.Objective, slo.Latency)
	fmt.Fprintf(w, "Meanwhile, try: headroom explain %s --server %s\n", target, server)
}

func printHeading(w io.Writer) {
	fmt.Fprintf(w, "\n"+row, "TIME", "LOAD", barWidth, "", "FORECAST", "P99", "REPLICAS (● ready, ○ starting)")
}

func printSecond(w io.Writer, elapsed time.Duration, d stream.Decision, p99 time.Duration) {
	load, bar, forecast, latency := "-", "", "-", "-"
	if l := d.Observed.Load; l != nil {
		load, bar = fmt.Sprintf("%.0f/s", *l), strings.Repeat("█", min(barWidth, int(*l*barWidth/(1.2*peakRate))))
	}
	if d.Forecast != nil {
		forecast = fmt.Sprintf("%.0f/s", d.Forecast.Median)
	}
	if p99 > 0 {
		latency = fmt.Sprintf("%d ms", p99.Milliseconds())
	}
	serving := min(ready(d), d.Replicas)
	replicas := fmt.Sprintf("%2d %s%s", d.Replicas, strings.Repeat("●", serving), strings.Repeat("○", d.Replicas-serving))
	fmt.Fprintf(w, row, fmt.Sprintf("%.0fs", elapsed.Seconds()), load, barWidth, bar, forecast, latency, replicas)
	if d.Action != stream.Hold {
		fmt.Fprintf(w, "      %s\n", d.Reason)
	}
}
