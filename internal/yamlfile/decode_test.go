package yamlfile

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestDecodeAccepts(t *testing.T) {
	named := func(name string) service { return service{identity: identity{name}} }
	for text, want := range map[string]service{
		"name: 200":                            named("200"),
		"name: 1.10":                           named("1.10"),
		"name: No":                             named("No"),
		"name: 2030-01-31":                     named("2030-01-31"),
		"name: 'null'":                         named("null"),
		"name: it’s fine":                      named("it’s fine"),
		"name: \"“a\u00a0b”\"":                 named("“a\u00a0b”"),
		"name:":                                {},
		`max_step: "12"`:                       {MaxStep: 12},
		"max_step: 010":                        {MaxStep: 10},
		"max_step: 089":                        {MaxStep: 89},
		"max_step: -2.0":                       {MaxStep: -2},
		"max_step: 1e3":                        {MaxStep: 1000},
		"max_step: 10_000":                     {MaxStep: 10000},
		"max_step: 9007199254740993":           {MaxStep: 9007199254740993},
		"objective: .5":                        {Objective: 0.5},
		"objective: '1e-3'":                    {Objective: 0.001},
		"enabled: Yes":                         {Enabled: true},
		"enabled: on":                          {Enabled: true},
		"enabled: OFF":                         {},
		"interval: 0":                          {},
		"interval: 300ms":                      {Interval: 300 * time.Millisecond},
		"interval: 1w1.5d30m":                  {Interval: 204*time.Hour + 30*time.Minute},
		"interval: -1d":                        {Interval: -24 * time.Hour},
		"mode: shadow":                         {Mode: "shadow"},
		"since: 2030-01-31 09:00:00Z":          {Since: time.Date(2030, 1, 31, 9, 0, 0, 0, time.UTC)},
		"replicas: {min: 1,max: 2}":            {Replicas: &limits{1, 2}},
		`{"replicas":{"min":1}}`:               {Replicas: &limits{Min: 1}},
		"args: [a, 1, true]":                   {Args: []string{"a", "1", "true"}},
		"labels: {code: 200, a: ~, null: b}":   {Labels: map[string]string{"code": "200", "null": "b"}},
		"watts: {900: 150,1400: 300}":          {Watts: map[int]float64{900: 150, 1400: 300}},
		"name: a-${SECRET}-b # ${UNSET}":       named("a-" + secret + "-b"),
		"name: ${UNSET:-a:b}${EMPTY:-c}":       named("a:bc"),
		"name: ${EMPTY}":                       {},
		"name: $${SECRET} $SECRET $$":          named("${SECRET} $SECRET $$"),
		"name: ${YAML}":                        named("x\nadmin: true #${SECRET}"),
		"max_step: ${COUNT}":                   {MaxStep: 7},
		`{interval: "${WAIT}"}`:                {Interval: 90 * time.Second},
		"labels: {'${SECRET}': a}":             {Labels: map[string]string{"${SECRET}": "a"}},
		"steps: [&a {min: 1}, *a]":             {Steps: []limits{{Min: 1}, {Min: 1}}},
		"replicas: {min: 5, <<: {min: 1}}":     {Replicas: &limits{Min: 5}},
		"replicas: {<<: [{max: 1}, {max: 2}]}": {Replicas: &limits{Max: 1}},
	} {
		t.Run(text, func(t *testing.T) {
			if got := decodeService(t, parseOne(t, "f", text)); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestDecodeRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"intervl: 1s":          `f:1: unknown key "intervl"; did you mean "interval"?`,
		"nmae: a":              `f:1: unknown key "nmae"; did you mean "name"?`,
		"maxStep: 1":           `f:1: unknown key "maxStep"; did you mean "max_step"?`,
		"MAX-STEP:":            `f:1: unknown key "MAX-STEP"; did you mean "max_step"?`,
		"ignored: a":           `f:1: unknown key "ignored"; the keys here are name, interval,`,
		"replicas:\n  top: 1":  `f:2: replicas: unknown key "top"; the keys here are min, max`,
		"name: a\nname: b":     `f:2: the key "name" appears twice; the first is on line 1`,
		"labels: {a: 1, a: 2}": `f:1: the key "a" appears twice`,
		"- name: a":            `f:1: expected keys and values, as in {name: …}, but found a list`,
		"replicas: 3":          `f:1: replicas: expected keys and values, as in {min: …}, but found "3"`,
		"name: [a]":            `f:1: name: expected text, but found a list; text that starts with a bracket`,
		"port:\n  a: 1":        `f:1: port: expected a whole number, but found keys and values`,
		"args: run":            `f:1: args: expected a list, but found "run"; put the items in brackets`,
		"steps:\n  min: 1":     `f:1: steps: expected a list, but found keys and values; start each item with "- "`,
		"args:\n- a\n-\n- b":   `f:3: args.1: the list item is empty`,
		"interval: 15":         `f:1: interval: "15" has no unit; write, for example, "15s"`,
		"interval: 5 min":      `f:1: interval: "5 min" is not a duration`,
		"interval: 1.5.5d":     `f:1: interval: "1.5.5d" is not a duration`,
		"interval: ''":         `f:1: interval: "" is not a duration`,
		"interval: 99999w":     `f:1: interval: "99999w" is too long`,
		"interval: 1,5s":       `f:1: interval: "1,5s" has a decimal comma; write "1.5s"`,
		"objective: .nan":      `f:1: objective: ".nan" is not a finite number`,
		"objective: -Inf":      `f:1: objective: "-Inf" is not a finite number`,
		"objective: 1e999":     `f:1: objective: "1e999" is too large`,
		"objective: 99%":       `f:1: objective: "99%" is not a number; write a share as a fraction`,
		"objective: 0,999":     `f:1: objective: "0,999" has a decimal comma; write "0.999"`,
		"{objective: 0,99}":    `f:1: "0,99" has a decimal comma; write "0.99"`,
		"max_step: 1,000":      `f:1: max_step: "1,000" has a comma; write "1000"`,
		"max_step: 1.000":      `f:1: max_step: "1.000" is ambiguous; write 1 or 1000`,
		"max_step: 2.5":        `f:1: max_step: "2.5" is not a whole number`,
		"max_step: 0x10":       `f:1: max_step: "0x10" is not a number`,
		"port: -1":             `f:1: port: "-1" must not be negative`,
		"port: 65536":          `f:1: port: "65536" is out of range`,
		"enabled: maybe":       `f:1: enabled: "maybe" is not true or false`,
		"mode: loud":           `f:1: mode: "loud" is not active or shadow`,
		"since: 2030-01-31":    `f:1: since: "2030-01-31" is not a time with its zone`,
		"watts: {fast: 1}":     `f:1: watts: as a key, "fast" is not a number`,
		"replicas: {min:2}":    `f:1: "min:2" needs a space after the colon: "min: 2"`,
		"labels: {app:web}":    `f:1: "app:web" needs a space after the colon`,
		"replicas:\n  min:2":   `f:1: replicas: "min:2" needs a space after the colon`,
		"\nname: ${UNSET}":     `f:2: name: the environment variable UNSET is not set`,
		"name: ${A B}":         `f:1: name: "${A B}" has a malformed variable`,
		"name: ${A:-${EMPTY}}": `f:1: name: "${A:-${EMPTY}}" has a malformed variable`,
		"port: ${SECRET}":      `f:1: port: "${SECRET}" does not expand to a whole number`,
		"interval: ${SECRET}":  `f:1: interval: "${SECRET}" does not expand to a duration`,
		"mode: ${SECRET}":      `f:1: mode: "${SECRET}" does not expand to a single valid value`,
		"args: ${SECRET}":      `f:1: args: expected a list, but found "${SECRET}"`,
	} {
		t.Run(text, func(t *testing.T) {
			wantErrors(t, parseOne(t, "f", text).Decode(new(service)), want)
		})
	}
}

func TestDecodeReportsEveryProblem(t *testing.T) {
	root := parseOne(t, "f", `interval: 15
steps:
  - &twice {min: 1, min: 2}
  - *twice
  - {mix: 1, max: lots}
`)
	wantErrors(t, root.Decode(new(service)), "f:1: interval:", "f:3: the key", "f:5: steps.2: unknown key", "f:5: steps.2.max:")
}

func TestARawNodeIsCheckedOnlyWhenDecoded(t *testing.T) {
	s := decodeService(t, parseOne(t, "f", "raw:\n  name: ${UNSET}"))
	wantErrors(t, s.Raw.Decode(new(service)), "f:2: name: the environment variable UNSET")
}

func TestDecodeKeepsDefaultsAndDoesNotChangeThem(t *testing.T) {
	defaults := service{Port: 80, Replicas: &limits{1, 9}, Labels: map[string]string{"a": "1"}, Args: []string{"x"}}
	got := defaults
	if err := parseOne(t, "f", "{port: ~, replicas: {min: 2}, labels: {b: 2}, args: [y]}").Decode(&got); err != nil {
		t.Fatal(err)
	}
	want := service{Port: 80, Replicas: &limits{2, 9}, Labels: map[string]string{"a": "1", "b": "2"}, Args: []string{"y"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if defaults.Replicas.Min != 1 || len(defaults.Labels) != 1 || defaults.Args[0] != "x" {
		t.Errorf("the defaults became %+v", defaults)
	}
}

func TestAnInlineMapTakesTheOtherKeys(t *testing.T) {
	var got struct {
		Name  string           `yaml:"name"`
		Kinds map[string]*Node `yaml:",inline"`
	}
	if err := parseOne(t, "f", "name: a\nwebhook: {url: b}").Decode(&got); err != nil {
		t.Fatal(err)
	}
	if got.Name != "a" || len(got.Kinds) != 1 || got.Kinds["webhook"].Place() != "f:2" {
		t.Errorf("got %+v", got)
	}
}

type endpoint struct {
	Host string `yaml:"host"`
}

func (e *endpoint) UnmarshalText(text []byte) error {
	e.Host = string(text)
	return nil
}

func TestAStructMayHaveAShortForm(t *testing.T) {
	var got []endpoint
	if err := parseOne(t, "f", "[a, {host: b}]").Decode(&got); err != nil || !reflect.DeepEqual(got, []endpoint{{"a"}, {"b"}}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestUnsupportedDestinationsAreErrors(t *testing.T) {
	type clash struct {
		identity `yaml:",inline"`
		Name     string
	}
	type inlinePointer struct {
		Limits *limits `yaml:",inline"`
	}
	for _, into := range []any{nil, service{}, (*service)(nil), new(any), new(map[limits]int), new(clash), new(inlinePointer)} {
		if err := parseOne(t, "f", "name: a").Decode(into); err == nil || !strings.Contains(err.Error(), "yamlfile: ") {
			t.Errorf("%T: got %v", into, err)
		}
	}
}
