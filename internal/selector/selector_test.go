package selector

import "testing"

func TestSelectors(t *testing.T) {
	labels := []Label{{Name: "app", Value: "web"}, {Name: "code", Value: "503"}, {Name: "path", Value: `/a,"b"}`}}
	for text, want := range map[string]bool{
		`m`: true, `m{}`: true, `m { app = "web" , }`: true, `m{app='web'}`: true, `m{app!="web"}`: false,
		`m{code=~"5\\d\\d"}`: true, `m{code=~"5"}`: false, `m{code!~"2..|3.."}`: true,
		`m{zone=""}`: true, `m{zone="a"}`: false, `m{path="/a,\"b\"}",app="web"}`: true,
	} {
		metric, matchers, err := Parse(text)
		selector, _ := Compile(matchers)
		if err != nil || metric != "m" || selector.Matches(labels) != want {
			t.Errorf("%s: %q %v, %v", text, metric, matchers, err)
		}
	}
	for _, text := range []string{``, `rate(m[5m])`, `m{app=web}`, `m{app="web"`, `m{a="1" b="2"}`, `m{a=~"("}`, `m{a="\d"}`} {
		if _, _, err := Parse(text); err == nil {
			t.Errorf("%s passed", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`m{a="1",b=~'x|y'}`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, matchers, err := Parse(text); err == nil {
			if _, err := Compile(matchers); err != nil {
				t.Fatal(err)
			}
		}
	})
}
