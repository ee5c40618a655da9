package influx

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headroom-project/headroom/internal/wire/wiretest"
)

const (
	telegrafNginx = `{"name":"nginx","tags":{"k8s.app":"shop"},"fields":{"requests":12,"state":"ok","up":true},"timestamp":1700000000}`
	telegrafQueue = `{"name":"prometheus","fields":{"queue_depth":"3"},"timestamp":1700000000500}`
	telegrafBatch = `{"metrics":[` + telegrafNginx + `,{"name":"no fields"},` + telegrafQueue + `]}`
)

func TestTelegrafJSONGivesWhatItsLinesDo(t *testing.T) {
	var want wiretest.Sink
	lines := "nginx,k8s.app=shop requests=12i,state=\"ok\",up=true 1700000000000\nprometheus queue_depth=3 1700000000500"
	if err := Decode([]byte(lines), time.Millisecond, &want); err != nil || len(want.Points) == 0 {
		t.Fatal(err)
	}
	for _, message := range []string{telegrafBatch, telegrafNginx + "\nnot JSON\n" + telegrafQueue} {
		var got wiretest.Sink
		DecodeTelegraf([]byte(message), &got)
		if diff := cmp.Diff(want.Lines(), got.Lines()); diff != "" || len(got.Rejected) != 1 {
			t.Errorf("%s\nrejected %+v\n%s", message, got.Rejected, diff)
		}
	}
}

func FuzzDecodeTelegraf(f *testing.F) {
	f.Add([]byte(telegrafBatch))
	f.Add([]byte(`{"name":"d","fields":{"0.5":1,"+Inf":2,"sum":1,"count":2}}`))
	f.Fuzz(func(t *testing.T, message []byte) {
		var sink wiretest.Sink
		DecodeTelegraf(message, &sink)
		for _, r := range sink.Rejected {
			if r.Cause == "" || len(r.Record) > len(message) {
				t.Errorf("%q was rejected as %+v", message, r)
			}
		}
	})
}
