package prometheus

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/testkit"
	"github.com/headroom-project/headroom/pkg/stream"
)

const oddName = `it's "odd": \d+ ${HOME} {name} #ü`

var quick = map[string]float64{"0.1": 0.9, "0.25": 0.995, "1": 0.999, "+Inf": 1}

// estate has a service for each way of being found.
func estate() *recorder {
	r := newRecorder(30 * time.Minute)
	for _, namespace := range []string{"shop", "staging"} {
		for _, pod := range []string{"checkout-5d9c7b8f6d-abcde", "checkout-5d9c7b8f6d-fghij"} {
			own := fmt.Sprintf(`namespace=%q,pod=%q`, namespace, pod)
			r.histogram("http_server_request_duration_seconds", own+`,job="pods",app="checkout",code="200"`, steady(49.9), 0.05, quick)
			r.histogram("http_server_request_duration_seconds", own+`,job="pods",app="checkout",code="503"`, steady(0.1), 0.05, quick)
			r.counter(`container_cpu_usage_seconds_total{`+own+`,container="app"}`, steady(1))
			r.counter(`container_cpu_usage_seconds_total{`+own+`}`, steady(1))
			r.gauge(`kube_pod_container_resource_requests{`+own+`,container="app",resource="cpu"}`, steady(2))
		}
		r.gauge(fmt.Sprintf(`kube_deployment_status_replicas_ready{namespace=%q,deployment="checkout"}`, namespace), steady(2))
	}
	r.histogram("http_server_request_duration_seconds", `namespace="shop",job="pods",app="summary",code="200",instance="a"`, steady(5), 0.05, nil)
	for _, job := range []string{oddName, "null", "two\nlines"} {
		own := fmt.Sprintf(`job=%q,instance="a"`, job)
		r.histogram("billing_request_duration_ms", own, steady(30), 20, map[string]float64{"50": 0.98, "400": 1, "+Inf": 1})
		r.counter("process_cpu_seconds_total{"+own+"}", steady(0.3))
		r.gauge("up{"+own+"}", steady(1))
	}
	istio := `destination_workload_namespace="shop",destination_workload=%q,reporter=%q`
	for _, labels := range [][]any{{"checkout", "destination"}, {"cart", "destination"}, {"cart", "source"}} {
		r.histogram("istio_request_duration_milliseconds", fmt.Sprintf(istio, labels...), steady(10), 30, map[string]float64{"100": 0.5, "+Inf": 1})
	}
	r.counter(`http_requests_total{job="legacy",instance="a"}`, steady(7))
	r.counter(`nginx_ingress_controller_requests{namespace="edge",service="nginx",exported_namespace="shop",exported_service="site"}`, steady(7))
	r.counter(`traefik_service_requests_total{service="wiki@docker"}`, steady(7))
	r.counter(`envoy_cluster_upstream_rq_total{envoy_cluster_name="search"}`, steady(7))
	r.counter(`grpc_server_handled_total{job="ledger",instance="a"}`, steady(7))
	r.histogram("rest_client_request_duration_seconds", `job="a client"`, steady(1), 0.05, quick)
	return r
}

func TestInitWritesAConfigThatDecides(t *testing.T) {
	const token = "Bearer s3cret-token"
	front := guarded(t, estate().serve(t), func(r *http.Request) int {
		if r.Header.Get("Authorization") != token {
			return http.StatusUnauthorized
		}
		return http.StatusOK
	})
	path := filepath.Join(t.TempDir(), "headroom.yaml")
	said, err := headroom(t, "init", "--prometheus", front+"?key=s3cret-key", "--header", "Authorization: "+token, "--out", path)
	testkit.Must(t, err)
	written, err := os.ReadFile(path)
	testkit.Must(t, err)
	mustContain(t, said, "export PROMETHEUS_AUTHORIZATION=", "export PROMETHEUS_URL=", `"two\nlines" is left out`, "headroom backtest --all", "No count of replicas")
	if strings.Contains(said+string(written), "s3cret") {
		t.Error("a secret was written")
	}

	t.Setenv("PROMETHEUS_AUTHORIZATION", token)
	t.Setenv("PROMETHEUS_URL", front)
	_, err = headroom(t, "check", "--config", path)
	testkit.Must(t, err)
	cfg, err := config.Load(path, config.Everything)
	testkit.Must(t, err)
	slos := map[string]string{}
	for _, target := range cfg.Targets {
		slos[target.Name] = target.Spec.SLO.Latency.String()
	}
	if diff := cmp.Diff(map[string]string{
		"shop/checkout": "250ms", "staging/checkout": "250ms", "shop/summary": "300ms", oddName: "400ms", "null": "400ms", "shop/cart": "100ms",
		"legacy": "500ms", "shop/site": "500ms", "wiki@docker": "500ms", "search": "500ms", "ledger": "500ms",
	}, slos); diff != "" {
		t.Error(diff)
	}

	faster := strings.NewReplacer("  mode: shadow\n", "  mode: shadow\n  interval: 1s\n", "name: prometheus\n", "name: prometheus\n      interval: 1s\n")
	running := up(t, writeConfig(t, faster.Replace(string(written))))
	for name, want := range map[string][6]float64{ // load, latency, late, errors, utilisation, ready; -1 is none
		"shop/checkout": {100, 0.05, 0.005, 0.002, 0.5, 2},
		oddName:         {30, 0.02, 0, -1, 0.3, 1},
		"shop/summary":  {5, 0.05, -1, 0, -1, 1},
	} {
		running.await(name, func(d stream.Decision) bool {
			o := d.Observed
			for i, got := range []*stream.Value{o.Load, o.Latency, o.Late, o.Errors, o.Utilization, o.Ready} {
				if (got == nil) != (want[i] < 0) || got != nil && math.Abs(float64(*got)-want[i]) > 1e-4 {
					return false
				}
			}
			return !d.Undecided && d.Mode == stream.Shadow && d.Model.Capacity > 0
		})
	}
	running.await("shop/cart", func(d stream.Decision) bool {
		return d.Observed.Load != nil && math.Round(float64(*d.Observed.Load)) == 10
	})
}

func TestInitWritesNothingWhenItShouldNot(t *testing.T) {
	t.Parallel()
	history := newRecorder(10 * time.Minute)
	history.counter(`shop_calls_total{job="shop"}`, steady(1))
	server := history.serve(t)
	path := writeConfig(t, "mine")
	for want, args := range map[string][]string{
		"overwrite it with --force": {"--prometheus", server},
		`"shop_calls_total"`:        {"--prometheus", server, "--force"},
		"no query API there":        {"--prometheus", server + "/graphs", "--force"},
		"needs the server":          {"--force"},
	} {
		_, err := headroom(t, append([]string{"init", "--out", path}, args...)...)
		mustContain(t, fmt.Sprint(err), want)
	}
	if text, err := os.ReadFile(path); string(text) != "mine" {
		t.Errorf("the file holds %q (%v)", text, err)
	}
}
