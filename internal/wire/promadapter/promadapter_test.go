package promadapter

import (
	"slices"
	"testing"

	"github.com/headroom-project/headroom/internal/wire/wiretest"
)

const message = `{"timestamp":"2023-11-14T22:13:20Z","value":"12","name":"d_bucket","labels":{"__name__":"d_bucket","le":"+Inf"}}
{"timestamp":"2023-11-14T22:13:20Z","value":"NaN","name":"stale","labels":{}}
{"timestamp":"2023-11-14T22:13:20Z","value":"many","name":"bad"}
{"fields":{"a":1},"name":"telegraf"}
{"timestamp":"2023-11-14T22:13:21Z","value":1.5,"name":"bare"}`

func TestDecode(t *testing.T) {
	var sink wiretest.Sink
	Decode([]byte(message), &sink)
	if want := []string{`d_bucket{le="+Inf"} 12 1700000000000`, `bare{} 1.5 1700000001000`}; !slices.Equal(sink.Lines(), want) || len(sink.Rejected) != 2 {
		t.Errorf("got %q, and rejected %+v", sink.Lines(), sink.Rejected)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(message))
	f.Fuzz(func(t *testing.T, message []byte) {
		sink := wiretest.Sink{Only: []string{"bare"}}
		Decode(message, &sink)
		for _, p := range sink.Points {
			if p.Metric != "bare" {
				t.Errorf("%q gave the unwanted %s", message, p)
			}
		}
	})
}
