package stream_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headroom-project/headroom/pkg/stream"
)

// fill gives every field below v a value that is not its zero.
func fill(t testing.TB, v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(noon.Add(123456789)))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(t, field)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			fill(t, v.Index(i))
		}
	case v.Kind() == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(t, key)
		fill(t, value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case v.Kind() == reflect.String:
		v.SetString("<a> \"é\"\n→")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(3)
	case v.CanUint():
		v.SetUint(7)
	case v.CanFloat():
		v.SetFloat(1.0 / 3)
	default:
		t.Fatalf("an event cannot hold a %s", v.Type())
	}
}

func fullEvent(t testing.TB) (stream.Event, []byte) {
	var e stream.Event
	fill(t, reflect.ValueOf(&e).Elem())
	data, err := stream.EncodeEvent(e)
	if err != nil {
		t.Fatal(err)
	}
	return e, data
}

// A field that is added to any kind of event is tested here without a word.
func TestEveryFieldOfAnEventSurvivesEncoding(t *testing.T) {
	want, data := fullEvent(t)
	got, err := stream.DecodeKnownEvent(data)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference %s", err, diff)
	}
	var plain stream.Event
	if err := json.Unmarshal(data, &plain); err != nil || !cmp.Equal(want, plain) {
		t.Errorf("encoding/json reads another event: %v", err)
	}
}

func TestDecodeKnownEventTellsOfWhatItWouldDrop(t *testing.T) {
	for _, text := range []string{`{"v":1,"later":{}}`, `{"v":1,"samples":[{"later":1}]}`, `{"v":1} {}`} {
		if _, err := stream.DecodeKnownEvent([]byte(text)); err == nil {
			t.Errorf("%s passed", text)
		}
	}
}

func TestADecodedEventDoesNotShareItsBuffer(t *testing.T) {
	data := []byte(`{"v":1,"owner":"target/a"}`)
	e, err := stream.DecodeEvent(data)
	if clear(data); err != nil || e.Owner != "target/a" {
		t.Errorf("got %q, %v", e.Owner, err)
	}
}

func FuzzDecodeEvent(f *testing.F) {
	_, data := fullEvent(f)
	f.Add(data)
	f.Add([]byte(`{"v":1,"tick":{"epoch":1,"time":"2026-03-01T12:00:00.001+01:00"}}`))
	f.Fuzz(func(_ *testing.T, data []byte) { _, _ = stream.DecodeEvent(data) }) // it must not panic
}
