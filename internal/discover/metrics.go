package discover

import (
	"regexp"
	"slices"
	"strings"

	"github.com/headroom-project/headroom/pkg/stream"
)

// A metric is one that counts the requests of services.
type metric struct {
	// name is a counter's, or that of a histogram or summary without its suffix.
	name    string
	counter bool
	// unit is a histogram's, in seconds.
	unit     float64
	matchers []stream.Matcher
	// namers are the labels that may name the service, and namespaces its namespace, each with the likeliest first.
	namers, namespaces []string
	// proxied says that the series come from a proxy, so that their instances are not the service's replicas.
	proxied bool
}

var (
	ownNamers     = []string{"service_name", "service", "app", "application", "app_kubernetes_io_name", "deployment", "job"}
	ownNamespaces = []string{"namespace", "kubernetes_namespace", "k8s_namespace_name"}
	// statusLabels may hold an HTTP status.
	statusLabels = []string{"http_response_status_code", "http_status_code", "response_code", "status_code", "code", "status"}

	// anyDuration is the names of other histograms of request durations, with their unit.
	anyDuration = `.+_request_duration_(seconds|milliseconds|ms|microseconds)`
	// notAService is those of clients, and of what runs Kubernetes itself.
	notAService = regexp.MustCompile(`client|outgoing|upstream|^(apiserver|etcd|kubelet|authentication|authorization|coredns_(forward|proxy))_`)
)

const millisecond = 1e-3

// usualMetrics returns what is looked for, given the names that the server has. A service is read
// from the first that has it: its own word before a proxy's, and a histogram before a counter.
func usualMetrics(present []string) []metric {
	own := metric{namers: ownNamers, namespaces: ownNamespaces}
	istio := metric{
		namers: []string{"destination_workload"}, namespaces: []string{"destination_workload_namespace"}, proxied: true,
		matchers: []stream.Matcher{{Label: "reporter", Op: "=", Value: "destination"}, {Label: "destination_workload", Op: "!=", Value: "unknown"}},
	}
	// A scrape that adds a service label of its own renames the proxy's.
	nginx := metric{namers: []string{"exported_service", "service", "ingress"}, namespaces: []string{"exported_namespace", "namespace"}, proxied: true}
	traefik := metric{namers: []string{"exported_service", "service"}, proxied: true}
	envoy := metric{namers: []string{"envoy_cluster_name", "cluster_name"}, proxied: true}

	first := []metric{
		own.timed("http_server_request_duration_seconds", 1), own.timed("http_server_requests_seconds", 1),
		own.timed("http_server_duration_milliseconds", millisecond), own.timed("http_request_duration_seconds", 1),
		own.timed("grpc_server_handling_seconds", 1), own.timed("grpc_server_call_duration_seconds", 1),
	}
	last := []metric{
		istio.timed("istio_request_duration_milliseconds", millisecond), nginx.timed("nginx_ingress_controller_request_duration_seconds", 1),
		traefik.timed("traefik_service_request_duration_seconds", 1), envoy.timed("envoy_cluster_upstream_rq_time", millisecond),
		own.counted("http_requests_total"), own.counted("grpc_server_handled_total"), own.counted("grpc_server_started_total"),
		istio.counted("istio_requests_total"), nginx.counted("nginx_ingress_controller_requests"),
		traefik.counted("traefik_service_requests_total"), envoy.counted("envoy_cluster_upstream_rq_total"),
	}
	var others []metric
	other := regexp.MustCompile("^(" + anyDuration + ")_count$")
	units := map[string]float64{"seconds": 1, "milliseconds": millisecond, "ms": millisecond, "microseconds": 1e-6}
	for _, name := range present {
		listed := slices.ContainsFunc(slices.Concat(first, last), func(m metric) bool { return m.requests() == name })
		if parts := other.FindStringSubmatch(name); parts != nil && !listed && !notAService.MatchString(name) && !strings.HasPrefix(name, "traefik_") {
			others = append(others, own.timed(parts[1], units[parts[2]]))
		}
	}
	return slices.Concat(first, others, last)
}

func (m metric) timed(name string, unit float64) metric {
	m.name, m.unit = name, unit
	return m
}

func (m metric) counted(name string) metric {
	m.name, m.counter = name, true
	return m
}

// requests returns the name of the series that count requests.
func (m metric) requests() string {
	if m.counter {
		return m.name
	}
	return m.name + "_count"
}
