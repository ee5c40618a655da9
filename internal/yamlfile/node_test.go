package yamlfile

import (
	"errors"
	"io/fs"
	"net/url"
	"reflect"
	"slices"
	"testing"
)

func TestNavigation(t *testing.T) {
	root := parseOne(t, "f", "b:\n  - x\n  - y\na: 1\nnone:\nc: 2")
	if got := root.Keys(); !slices.Equal(got, []string{"b", "a", "c"}) {
		t.Errorf("Keys = %v", got)
	}
	if got := root.Without("a", "z").Keys(); !slices.Equal(got, []string{"b", "c"}) || root.Get("a") == nil {
		t.Errorf("Without left %v, and the original has %v", got, root.Keys())
	}
	if got := root.Get("b").Items()[1].Place(); got != "f:3" {
		t.Errorf("Place = %s", got)
	}
	absent := root.Get("none").Get("deeper").Without("a")
	if absent != nil || absent.Items() != nil || absent.Keys() != nil || absent.Place() != "" || absent.Decode(new(int)) != nil {
		t.Error("an absent node is not empty")
	}
	wantErrors(t, absent.Errorf("a", "is needed"), "a: is needed")
}

func TestMerge(t *testing.T) {
	defaults := parseOne(t, "defaults", "port: 80\nreplicas: {min: 1, max: 9}\nargs: [a, b]\nlabels: {x: 1, y: 2}\nmode: shadow")
	before := decodeService(t, defaults)
	profile := parseOne(t, "profile", "replicas: {max: 20}\nargs: [c]\nmode: null")
	target := parseOne(t, "target", "name: web\nlabels: {x: ~, z: 3}")

	merged := Merge(nil, defaults, profile, nil, target)
	want := service{identity: identity{"web"}, Port: 80, Replicas: &limits{1, 20}, Args: []string{"c"}, Labels: map[string]string{"y": "2", "z": "3"}}
	if got := decodeService(t, merged); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if merged.Get("mode") != nil || slices.Contains(merged.Keys(), "mode") {
		t.Error("null did not remove its key")
	}
	wantErrors(t, merged.Errorf("replicas.min", "x"), "defaults:2:")
	wantErrors(t, merged.Errorf("replicas.max", "x"), "profile:1:")
	wantErrors(t, merged.Errorf("interval", "x"), "target:1:")
	if after := decodeService(t, defaults); !reflect.DeepEqual(before, after) {
		t.Errorf("a layer changed to %+v", after)
	}
	if Merge() != nil || Merge(nil, nil) != nil {
		t.Error("merging nothing gave something")
	}
}

func TestMergeHidesNoMistakeInKeys(t *testing.T) {
	merged := Merge(
		parseOne(t, "defaults", "replicas: {min: 1, min: 2}"),
		parseOne(t, "target", "replicas: {max:5}\nlables: null"),
	)
	wantErrors(t, merged.Decode(new(service)), `defaults:1: the key "min"`, `target:1: "max:5"`, `target:2: unknown key "lables"`)
}

func TestErrorfFindsTheNearestNode(t *testing.T) {
	root := parseOne(t, "f", `name: a
slo:
  latency: 1s
schedules:
  - end: 1
  - end: 2
    start: 3
labels:
  app.kubernetes.io/name: b
`)
	for path, want := range map[string]string{
		"":                              "f:1: bad 1",
		"slo.latency":                   "f:3: slo.latency: bad 1",
		"slo.objective":                 "f:2: slo.objective: bad 1",
		"schedules.1.start":             "f:7:",
		"schedules.0.start":             "f:5:",
		"schedules.2.start":             "f:4:",
		"labels.app.kubernetes.io/name": "f:9:",
		"no.such.key":                   "f:1:",
	} {
		wantErrors(t, root.Errorf(path, "bad %d", 1), want)
	}
	if err := root.Errorf("name", "%w", fs.ErrNotExist); !errors.Is(err, fs.ErrNotExist) {
		t.Error("the cause is not wrapped")
	}
}

func TestErrorfHidesExpandedValues(t *testing.T) {
	root := parseOne(t, "f", "name: ://${SECRET}/${YAML}")
	name := decodeService(t, root).Name
	_, parseErr := url.Parse(name[:len("://"+secret+"/x")])
	wantErrors(t, root.Errorf("name", "%q of %d", name, 2), `f:1: name: "://${SECRET}/${YAML}" of 2`)
	wantErrors(t, root.Errorf("name", "%w", parseErr), `f:1: name: parse "://${SECRET}/x"`)
}
