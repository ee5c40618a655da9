//go:build ignore

// This program makes incident.recording: the real core in a closed loop with a
// simulated service. A recording of your own comes from `headroom record`.
package main

import (
	"log"
	"os"
	"time"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/replay/scripted"
	"github.com/headroom-project/headroom/internal/sim"
	"github.com/headroom-project/headroom/pkg/policy"
	"github.com/headroom-project/headroom/pkg/stream"
)

const (
	owner = stream.Owner("target/checkout")
	// observeEvery is how often the service is measured.
	observeEvery = 15 * time.Second
)

var surge = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// load rises from 200 to 800 requests a second in a minute, and falls back from the sixth minute to the twelfth.
func load(at time.Time) float64 {
	minutes := at.Sub(surge).Minutes()
	return 200 + 600*max(0, min(minutes, 1, (12-minutes)/6))
}

func main() {
	cfg, err := config.Load("headroom.yaml", config.Needs{})
	if err != nil {
		log.Fatal(err)
	}
	spec, start := cfg.Targets[0].Spec, surge.Add(-time.Hour)
	service := sim.NewCluster(sim.Service{
		Work: sim.LogNormal(40*time.Millisecond, 0.5), Workers: 4, Startup: spec.Startup, Latency: spec.SLO.Latency, Backlog: 100,
	}, 4, start, 1)
	var events scripted.Log
	add := func(e stream.Event) {
		for _, c := range events.Append(e).Commands {
			service.Resize(c.Replicas)
			result := stream.Result{Command: c.ID, Fence: c.Fence, Replicas: c.Replicas, Outcome: stream.Applied}
			events.Append(stream.Event{Owner: owner, Report: &stream.Report{Time: c.Time, Result: &result}})
		}
	}
	alert := stream.Alert{Fingerprint: "1", Labels: []stream.Label{{Name: "alertname", Value: "CheckoutSlow"}}, StartsAt: surge.Add(time.Minute)}

	add(stream.Event{Owner: owner, Spec: &stream.Spec{Revision: 1, Target: &spec}})
	for now := start.Add(time.Second); !now.After(surge.Add(30 * time.Minute)); now = now.Add(time.Second) {
		switch now.Sub(surge) {
		case -5 * time.Minute:
			events.Record()
		case 8 * time.Minute:
			alert.EndsAt = now
			fallthrough
		case time.Minute:
			alert.Time = now
			add(stream.Event{Owner: owner, Alert: new(alert)})
		}
		if now.Sub(start)%observeEvery == 0 {
			o := service.Serve(observeEvery, load(now))
			add(stream.Event{Owner: owner, Observation: &stream.Observation{Time: now, Load: value(o.Load), Utilization: value(o.Utilization),
				Latency: value(o.Latency), Late: value(o.Late), Ready: value(o.Ready), Starting: value(o.Starting)}})
		}
		add(stream.Event{Tick: &stream.Tick{Time: now}})
	}
	data, err := events.Finish()
	if err == nil {
		err = os.WriteFile("incident.recording", data, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func value(r policy.Reading) *stream.Value {
	if !r.Known {
		return nil
	}
	return new(stream.Value(r.Value))
}
