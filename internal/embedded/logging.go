package embedded

import (
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kfake"
)

// brokerLog passes a broker's messages to slog. Both brokers report some
// failures only by logging them, so it also keeps the first of those.
type brokerLog struct {
	log     *slog.Logger
	failure atomic.Pointer[error]
}

func (l *brokerLog) fail(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	l.failure.CompareAndSwap(nil, &err)
	l.log.Error(err.Error())
}

func (l *brokerLog) firstFailure() error {
	if err := l.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Logf implements kfake.Logger. The lower levels describe single requests.
func (l *brokerLog) Logf(level kfake.LogLevel, format string, args ...any) {
	switch level {
	case kfake.LogLevelError:
		l.fail(format, args...)
	case kfake.LogLevelWarn:
		l.Warnf(format, args...)
	}
}

// The rest implements the NATS server's Logger.

func (l *brokerLog) Fatalf(format string, args ...any)  { l.fail(format, args...) }
func (l *brokerLog) Errorf(format string, args ...any)  { l.log.Error(fmt.Sprintf(format, args...)) }
func (l *brokerLog) Warnf(format string, args ...any)   { l.log.Warn(fmt.Sprintf(format, args...)) }
func (l *brokerLog) Noticef(format string, args ...any) { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l *brokerLog) Debugf(string, ...any)              {}
func (l *brokerLog) Tracef(string, ...any)              {}
