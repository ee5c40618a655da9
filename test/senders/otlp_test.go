package senders

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/metric"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/headroom-project/headroom/internal/testkit"
)

// exporters do not retry, so that a refusal shows.
var exporters = map[string]func(ctx context.Context, address string, temporality sdk.TemporalitySelector) (sdk.Exporter, error){
	"http": func(ctx context.Context, address string, temporality sdk.TemporalitySelector) (sdk.Exporter, error) {
		return otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL("http://"+address+"/v1/metrics"), otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig{}),
			otlpmetrichttp.WithCompression(otlpmetrichttp.GzipCompression), otlpmetrichttp.WithTemporalitySelector(temporality))
	},
	"grpc": func(ctx context.Context, address string, temporality sdk.TemporalitySelector) (sdk.Exporter, error) {
		return otlpmetricgrpc.New(ctx, otlpmetricgrpc.WithEndpointURL("http://"+address), otlpmetricgrpc.WithRetry(otlpmetricgrpc.RetryConfig{}),
			otlpmetricgrpc.WithTemporalitySelector(temporality))
	},
	"grpc-gzip": func(ctx context.Context, address string, temporality sdk.TemporalitySelector) (sdk.Exporter, error) {
		return otlpmetricgrpc.New(ctx, otlpmetricgrpc.WithEndpointURL("http://"+address), otlpmetricgrpc.WithRetry(otlpmetricgrpc.RetryConfig{}),
			otlpmetricgrpc.WithCompressor("gzip"), otlpmetricgrpc.WithTemporalitySelector(temporality))
	},
}

func TestTheOpenTelemetrySDK(t *testing.T) {
	t.Parallel()
	type setup struct {
		transport   string
		temporality sdk.TemporalitySelector
		aggregation sdk.Aggregation
	}
	setups, targets := map[string]setup{}, ""
	for transport := range exporters {
		for counting, temporality := range map[string]sdk.TemporalitySelector{"delta": sdk.DeltaTemporalitySelector, "cumulative": sdk.CumulativeTemporalitySelector} {
			for layout, aggregation := range map[string]sdk.Aggregation{
				"explicit": sdk.AggregationDefault{}, "exponential": sdk.AggregationBase2ExponentialHistogram{MaxSize: 160, MaxScale: 20},
			} {
				name := transport + "-" + counting + "-" + layout
				setups[name] = setup{transport, temporality, aggregation}
				targets += fmt.Sprintf(`
  - name: %s
    signals:
      load: {counter: shop_requests_total, labels: {job: "{name}"}}
      latency: {histogram: shop.duration, labels: {service.name: "{name}"}}`, name)
			}
		}
	}
	h := startHeadroom(t, targets)
	for name, s := range setups {
		exporter, err := exporters[s.transport](t.Context(), h.address, s.temporality)
		testkit.Must(t, err)
		serve(t, sdk.NewMeterProvider(
			sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", name))),
			sdk.WithReader(sdk.NewPeriodicReader(exporter, sdk.WithInterval(time.Hour))),
			sdk.WithView(sdk.NewView(sdk.Instrument{Kind: sdk.InstrumentKindHistogram}, sdk.Stream{Aggregation: s.aggregation}))))
	}
	for name := range setups {
		h.await(t, name, hasAll)
	}
}

func serve(t *testing.T, provider *sdk.MeterProvider) {
	t.Cleanup(func() { _ = provider.Shutdown(context.Background()) }) // its last export is of no interest
	meter := provider.Meter("shop")
	_, err := meter.Float64ObservableCounter("shop.requests", metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
		o.Observe(served())
		return nil
	}))
	testkit.Must(t, err)
	duration, err := meter.Float64Histogram("shop.duration", metric.WithUnit("ms"))
	testkit.Must(t, err)
	keepSending(t, func(ctx context.Context) error {
		for range 9 {
			duration.Record(ctx, 100)
		}
		duration.Record(ctx, 500)
		return provider.ForceFlush(ctx)
	})
}

func TestTheSDKIsToldWhatWasRefused(t *testing.T) {
	t.Parallel()
	h := startHeadroom(t, `
  - {name: web, signals: {load: {gauge: load}}}
ingest: {max_body_size: 1KiB}`)
	export := func(exporter sdk.Exporter, at time.Time, description string) error {
		gauge := metricdata.Gauge[float64]{DataPoints: []metricdata.DataPoint[float64]{{Time: at, Value: 1}}}
		return exporter.Export(t.Context(), &metricdata.ResourceMetrics{Resource: resource.Empty(),
			ScopeMetrics: []metricdata.ScopeMetrics{{Metrics: []metricdata.Metrics{{Name: "load", Description: description, Data: gauge}}}}})
	}
	for transport, open := range exporters {
		exporter, err := open(t.Context(), h.address, sdk.DefaultTemporalitySelector)
		testkit.Must(t, err)
		testkit.Must(t, export(exporter, time.Now(), ""))
		if err := export(exporter, time.Now().Add(time.Hour), ""); !strings.Contains(fmt.Sprint(err), "in the future") {
			t.Errorf("%s, a partial success: %v", transport, err)
		}
		if err := export(exporter, time.Now(), strings.Repeat("x", 2000)); !strings.Contains(fmt.Sprint(err), "(ingest.max_body_size); nothing") {
			t.Errorf("%s, too large: %v", transport, err)
		}
		testkit.Must(t, exporter.Shutdown(t.Context()))
	}
}
