package influx

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headroom-project/headroom/internal/wire/wiretest"
)

var spellings = map[string][]string{
	`web,app=shop requests=12i,busy=0.5,up=t,big=7u,note="a, b=c" 1700000000`: {
		`web_requests{app="shop"} 12 1700000000000`, `web_busy{app="shop"} 0.5 1700000000000`,
		`web_up{app="shop"} 1 1700000000000`, `web_big{app="shop"} 7 1700000000000`},
	"\ufeff# a comment\r\n\r\nweb n=1\r\nweb n=-2e3": {"web_n{} 1 0", "web_n{} -2000 0"},
	`my\ web,k8s.pod=a\,b n=1`:                       {`my web_n{k8s.pod="a,b",k8s_pod="a,b"} 1 0`, `my_web_n{k8s.pod="a,b",k8s_pod="a,b"} 1 0`},
	"web note=\"one\n\\\"two\",n=1\nweb n=2":         {"web_n{} 1 0", "web_n{} 2 0"},
	"queue value=3":                                  {"queue_value{} 3 0", "queue{} 3 0"},
	"prometheus up=1":                                {"prometheus_up{} 1 0", "up{} 1 0"},
	"wait 0.5=8,+Inf=9,count=9":                      {`wait_bucket{le="0.5"} 8 0`, `wait_bucket{le="+Inf"} 9 0`, "wait_count{} 9 0"},
}

func TestSpellings(t *testing.T) {
	for text, want := range spellings {
		var sink wiretest.Sink
		if err := Decode([]byte(text), time.Second, &sink); err != nil || sink.Rejected != nil {
			t.Errorf("%q: %v, %q", text, err, sink.Rejected)
		}
		if diff := cmp.Diff(want, sink.Lines()); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestABadLineIsRejectedWholeAndAlone(t *testing.T) {
	for bad, cause := range map[string]string{
		"web":                          "column",
		"web n=1,m=oops":               "column",
		"web n=NaN":                    "column",
		`web note="unclosed`:           "column",
		"web n=1 soon":                 "column",
		"web n=1 1700000000":           "1970",
		"web n=1 99999999999999999999": "out of range",
	} {
		var sink wiretest.Sink
		err := Decode([]byte("web n=7\n"+bad+"\nweb n=8,note=\"x\"\n"), time.Nanosecond, &sink)
		if err != nil || len(sink.Rejected) != 1 || sink.Rejected[0].Record != bad ||
			!strings.HasPrefix(sink.Rejected[0].Cause, "line 2: ") || !strings.Contains(sink.Rejected[0].Cause, cause) {
			t.Errorf("%q: %v, %q", bad, err, sink.Rejected)
		}
		if diff := cmp.Diff([]string{"web_n{} 7 0", "web_n{} 8 0"}, sink.Lines()); diff != "" {
			t.Errorf("%q: %s", bad, diff)
		}
	}
}

func TestEveryPrecisionGivesTheSameTime(t *testing.T) {
	for name, stamp := range map[string]string{
		"": "1800000000000000000", "u": "1800000000000000", "us": "1800000000000000", "ms": "1800000000000", "s": "1800000000", "m": "30000000", "h": "500000",
	} {
		var sink wiretest.Sink
		precision, err := Precision(name)
		if err != nil || Decode([]byte("web n=1 "+stamp), precision, &sink) != nil || len(sink.Points) != 1 || sink.Points[0].Time != 1.8e12 {
			t.Errorf("%q: %v, %+v", name, err, sink)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var sink wiretest.Sink
		if err := Decode([]byte("first n=1\n"+text+"\nlast n=2"), time.Second, &sink); err != nil {
			t.Fatal(err)
		}
		if lines := sink.Lines(); lines[0] != "first_n{} 1 0" || lines[len(lines)-1] != "last_n{} 2 0" {
			t.Errorf("a neighbour is lost: %q", lines)
		}
	})
}
