package senders

import (
	"context"
	"errors"
	"testing"
	"time"

	influx "github.com/influxdata/influxdb1-client/v2"

	"github.com/headroom-project/headroom/internal/testkit"
)

// InfluxDB's own client takes the steps that Telegraf does.
func TestTheInfluxClient(t *testing.T) {
	t.Parallel()
	h := startHeadroom(t, `
  - {name: web, signals: {load: {counter: nginx_requests, labels: {server: shop}}}}`)
	client, err := influx.NewHTTPClient(influx.HTTPConfig{Addr: h.url, WriteEncoding: influx.GzipEncoding})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, client.Close()) })
	_, _, err = client.Ping(0)
	testkit.Must(t, err)
	created, err := client.Query(influx.NewQuery(`CREATE DATABASE "telegraf"`, "", ""))
	testkit.Must(t, err)
	testkit.Must(t, created.Error())

	keepSending(t, func(context.Context) error {
		batch, badBatch := influx.NewBatchPoints(influx.BatchPointsConfig{Database: "telegraf", Precision: "ms"})
		point, badPoint := influx.NewPoint("nginx", map[string]string{"server": "shop"}, map[string]any{"requests": int64(served())}, time.Now())
		if err := errors.Join(badBatch, badPoint); err != nil {
			return err
		}
		batch.AddPoint(point)
		return client.Write(batch)
	})
	h.await(t, "web", hasLoad)
}
