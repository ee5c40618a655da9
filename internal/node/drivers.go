package node

import (
	"log/slog"

	"github.com/headroom-project/headroom/internal/actuator"
	"github.com/headroom-project/headroom/internal/actuator/process"
	"github.com/headroom-project/headroom/internal/actuator/webhook"
	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/pkg/stream"
)

// drivers makes the driver that a target's config names.
func drivers(log *slog.Logger) func(config.Target) actuator.Driver {
	return func(t config.Target) actuator.Driver {
		switch a := t.Actuator; {
		case a.Process != nil: // in shadow mode too: nothing else would run its replicas
			return process.New(t.Name, *a.Process, log)
		case a.Webhook != nil && t.Spec.Mode == stream.Active:
			return webhook.New(t.Name, *a.Webhook, log)
		default:
			return nil
		}
	}
}
