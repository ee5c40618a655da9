package process

import "testing"

func TestCheckNamesTheKey(t *testing.T) {
	for _, tc := range []struct {
		key    string
		change func(*Config)
	}{
		{"", func(*Config) {}},
		{"command", func(c *Config) { c.Command = nil }},
		{"env", func(c *Config) { c.Env = map[string]string{"PORT": "1"} }},
		{"env", func(c *Config) { c.Env = map[string]string{"A=B": "1"} }},
		{"listen", func(c *Config) { c.Listen = "" }},
		{"listen", func(c *Config) { c.Listen = "localhost" }},
		{"listen", func(c *Config) { c.Listen = ":70000" }},
		{"ready", func(c *Config) { c.Ready = "ready" }},
		{"ready_timeout", func(c *Config) { c.ReadyTimeout = -1 }},
		{"drain_timeout", func(c *Config) { c.DrainTimeout = -1 }},
	} {
		cfg := Config{Command: []string{"server"}, Listen: "8080", Ready: "/ready?full=1"}
		tc.change(&cfg)
		if key, err := cfg.Check(); key != tc.key || (err == nil) != (tc.key == "") {
			t.Errorf("Check(%+v) = %q, %v; want the key %q", cfg, key, err, tc.key)
		}
	}
}

func TestABarePortBindsLoopback(t *testing.T) {
	for listen, want := range map[string]string{
		"8080": "127.0.0.1:8080", ":8080": "127.0.0.1:8080", "0.0.0.0:8080": "0.0.0.0:8080", "[::]:8080": "[::]:8080",
	} {
		if got := (Config{Listen: listen}).Address(); got != want {
			t.Errorf("Address(%q) = %q, want %q", listen, got, want)
		}
	}
}
