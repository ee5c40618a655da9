package process

import (
	"bufio"
	"io"
	"log/slog"

	"golang.org/x/time/rate"
)

// The bounds on what one replica can write to the log.
const (
	maxLineBytes   = 4 << 10
	linesPerSecond = 100
	lineBurst      = 1000
)

// logLines logs output line by line until it ends. It cuts long lines and
// drops those beyond the rate, so a noisy replica is never held up.
func logLines(output io.Reader, log *slog.Logger) {
	reader := bufio.NewReaderSize(output, maxLineBytes)
	limiter := rate.NewLimiter(linesPerSecond, lineBurst)
	dropped := 0
	logDropped := func() {
		if dropped > 0 {
			log.Warn("replica output dropped", "lines", dropped)
			dropped = 0
		}
	}
	defer logDropped()
	for inLongLine := false; ; {
		line, cut, err := reader.ReadLine()
		switch {
		case err != nil:
			return
		case inLongLine || len(line) == 0:
		case limiter.Allow():
			logDropped()
			text := string(line)
			if cut {
				text += "…"
			}
			log.Info("replica output", "line", text)
		default:
			dropped++
		}
		inLongLine = cut
	}
}
