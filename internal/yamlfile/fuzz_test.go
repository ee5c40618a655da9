package yamlfile

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzLoad checks that no input panics, that each problem has a place, and
// that none shows the value of a variable.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		"name: a\ninterval: 1d2h\nreplicas: {min: 1, max: 0,5}\nargs: [a, \"${SECRET}\"]\n",
		"steps:\n  - &a {min: 1e3}\n  - <<: [*a]\n    max: ${SECRET}\n---\nmode: ${SECRET:-x}\nsteps: ~\n",
		"labels: {a:b, ? c}\nwatts: {1: .inf}\nraw: !!str |\n  $${x\n",
		"a: [\n\t“b”, ${X}\n",
		"\xff\xfea\x00:\x00 \x001\x00",
	} {
		f.Add([]byte(seed))
	}
	placed := regexp.MustCompile(`^f:[1-9]\d*: \S`)
	f.Fuzz(func(t *testing.T, data []byte) {
		roots, err := Parse("f", data, testEnv)
		if err == nil {
			err = Merge(roots...).Decode(new(service))
		}
		if err == nil {
			return
		}
		for line := range strings.SplitSeq(err.Error(), "\n") {
			if !placed.MatchString(line) {
				t.Errorf("no place in %q", line)
			}
		}
		if strings.Contains(err.Error(), secret) && !strings.Contains(string(data), secret) {
			t.Errorf("a secret in %q", err)
		}
	})
}
