package core

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

// rushHistory is days of 100 requests a second, with 800 from 00:10 to 01:00 and an hour missing.
func rushHistory(days int) stream.Event {
	loads := make([]float64, days*24*60)
	for i := range loads {
		switch minute := i % (24 * 60); {
		case minute >= 10 && minute < 60:
			loads[i] = 800
		case i >= 600 && i < 660:
			loads[i] = math.NaN()
		default:
			loads[i] = 100
		}
	}
	return stream.Event{Owner: web, Backfill: new(stream.NewBackfill(start.AddDate(0, 0, -days), time.Minute, loads))}
}

func slowStarter() stream.TargetSpec {
	spec := testSpec()
	spec.Startup = 20 * time.Minute
	return spec
}

func (l *log) calm(t *testing.T, load float64, intervals int) (d stream.Decision) {
	t.Helper()
	for range intervals {
		l.append(stream.Event{Owner: web, Observation: &stream.Observation{Time: l.now.Add(interval), Load: v(load), Backlog: v(0), Ready: v(2)}})
		d = only(t, l.pass(interval).Decisions)
	}
	return d
}

func TestABackfillForetellsTheRush(t *testing.T) {
	worker := slowStarter()
	worker.SLO = stream.SLO{Age: time.Minute}
	for _, spec := range []stream.TargetSpec{slowStarter(), worker} {
		l := newLog(spec)
		l.append(rushHistory(15))
		if d := l.calm(t, 100, 2); d.Replicas < 10 || !strings.Contains(d.Reason, "15 days of history were loaded") {
			t.Errorf("%+v: %s", spec.SLO, d.Reason)
		}
	}
}

func TestABackfillSurvivesACheckpointAndARepeat(t *testing.T) {
	for saveAfter := range 4 {
		plain, troubled := newLog(slowStarter()), newLog(slowStarter())
		for _, l := range []*log{plain, troubled} {
			l.append(rushHistory(3))
			l.calm(t, 100, saveAfter)
		}
		saved, err := troubled.MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		if err := troubled.UnmarshalBinary(saved); err != nil {
			t.Fatal(err)
		}
		plain.calm(t, 130, 5)
		troubled.calm(t, 130, 5)
		plain.append(stream.Event{Owner: web}) // so that the offsets agree
		troubled.append(rushHistory(3))
		if want, got := plain.calm(t, 100, 1), troubled.calm(t, 100, 1); !reflect.DeepEqual(got, want) {
			t.Errorf("saved after %d intervals:\n%s\nwant\n%s", saveAfter, got.Reason, want.Reason)
		}
	}
}

func TestABackfillIsNotUsed(t *testing.T) {
	order := func(o stream.Override) func(*log) {
		return func(l *log) { l.append(stream.Event{Owner: web, Override: &o}) }
	}
	for name, c := range map[string]struct {
		before func(*log)
		load   float64
		says   string
	}{
		"after a reset":         {order(stream.Override{Kind: stream.Reset, Time: start}), 100, ""},
		"in an excluded range":  {order(stream.Override{Kind: stream.Exclude, Time: start, From: start.AddDate(0, 0, -9), Until: start}), 100, ""},
		"by one that has more":  {func(l *log) { l.calm(t, 100, 2*24*60*4) }, 100, ""},
		"at another load level": {func(*log) {}, 5, "the history from Prometheus is not used"},
	} {
		l := newLog(slowStarter())
		c.before(l)
		l.append(rushHistory(2))
		if d := l.calm(t, c.load, 3); d.Replicas > 4 || strings.Contains(d.Reason, "were loaded") || !strings.Contains(d.Reason, c.says) {
			t.Errorf("%s: %s", name, d.Reason)
		}
	}
}

func TestAMalformedBackfillDoesNoHarm(t *testing.T) {
	l := newLog(testSpec())
	for _, b := range []stream.Backfill{
		{}, {Step: time.Minute}, {Step: -time.Minute, Packed: []byte{1, 2}}, {Step: time.Minute, Packed: []byte{1}},
		stream.NewBackfill(start.AddDate(1, 0, 0), time.Minute, []float64{100, 100, 100}),
		stream.NewBackfill(start.Add(-time.Hour), time.Minute, []float64{math.Inf(1), -1, math.NaN()}),
	} {
		l.append(stream.Event{Owner: web, Backfill: &b})
		if d := l.calm(t, 100, 2); d.Replicas != 2 || strings.Contains(d.Reason, "Prometheus") {
			t.Errorf("%+v: %s", b, d.Reason)
		}
	}
}
