package testkit

import (
	"cmp"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// PrometheusOptions say how to start a Prometheus. The zero value scrapes nothing and holds nothing.
type PrometheusOptions struct {
	// Config is the text of prometheus.yml.
	Config string
	// Files are written beside the config, by name: rules, say.
	Files map[string]string
	// Flags are added to the command line.
	Flags []string
	// History is samples to load first, as OpenMetrics lines with times in seconds. "# EOF" may be left out.
	History string
}

// Prometheus starts a real Prometheus on loopback for the length of the test, and returns its URL once it is ready.
func Prometheus(t testing.TB, opts PrometheusOptions) string {
	t.Helper()
	program, dir := Program(t, "prometheus"), t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		Must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	for name, text := range opts.Files {
		write(name, text)
	}
	data := filepath.Join(dir, "data")
	if opts.History != "" {
		history := write("history.txt", strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(opts.History), "# EOF"))+"\n# EOF\n")
		// By default promtool reads the whole file again for each two hours of it.
		load := exec.Command(Program(t, "promtool"), "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h", history, data)
		if output, err := load.CombinedOutput(); err != nil {
			t.Fatalf("loading the history: %v\n%s", err, output)
		}
	}

	address := FreeAddress(t)
	server := exec.Command(program, append([]string{
		"--config.file=" + write("prometheus.yml", cmp.Or(opts.Config, "global: {}")),
		"--web.listen-address=" + address,
		"--storage.tsdb.path=" + data,
		"--storage.tsdb.retention.time=100y",
	}, opts.Flags...)...)
	server.Dir, server.Stdout, server.Stderr = dir, t.Output(), t.Output()
	Must(t, server.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = server.Wait() // it is killed, or else has logged why it ended
	}()
	t.Cleanup(func() {
		_ = server.Process.Kill() // it may have ended already
		<-exited
	})

	url := "http://" + address
	Eventually(t, func() error {
		select {
		case <-exited:
			t.Fatal("Prometheus ended before it was ready")
		default:
		}
		response, err := http.Get(url + "/-/ready")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return Expect(response.StatusCode == http.StatusOK, "Prometheus is not ready: %s", response.Status)
	})
	return url
}
