package embedded

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/segmentio/kafka-go"
)

func TestAWaitingFetchWakesOnAProduce(t *testing.T) {
	t.Parallel()
	addr := runKafka(t, testOptions(t)).Addr()
	c := connect(t, addr)
	// A fetch that ran to its end would outlast the test's patience.
	conn := must(kafka.DialLeader(c.ctx, "tcp", addr, testTopic, 0))(t)
	defer conn.Close()
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	for _, value := range []string{"a", "b", "c", "d", "e"} {
		produced := make(chan error)
		go func() {
			_, err := c.tryProduce(testTopic, 0, []byte(value))
			produced <- err
		}()
		batch := conn.ReadBatchWith(kafka.ReadBatchConfig{MinBytes: 1, MaxBytes: 1 << 20, MaxWait: 2 * patience})
		message, err := batch.ReadMessage()
		check(t, <-produced)
		check(t, err)
		check(t, batch.Close())
		if string(message.Value) != value {
			t.Fatalf("read %q, want %q", message.Value, value)
		}
	}
}

func TestAGroupResumesAtItsCommitAfterACrash(t *testing.T) {
	t.Parallel()
	opts := testOptions(t)
	for _, want := range []string{"a", "b"} {
		addr := runKafka(t, opts).Addr()
		c := connect(t, addr)
		c.produce(want)
		reader := kafka.NewReader(kafka.ReaderConfig{
			Brokers: []string{addr}, Topic: testTopic, GroupID: testGroup,
			SessionTimeout: 6 * time.Second, HeartbeatInterval: time.Second, MaxWait: 250 * time.Millisecond,
		})
		message := must(reader.FetchMessage(c.ctx))(t)
		check(t, reader.CommitMessages(c.ctx, message))
		opts = crashImage(t, opts)
		check(t, reader.Close())
		if string(message.Value) != want {
			t.Fatalf("read %q, want %q", message.Value, want)
		}
	}
}

func TestKcatWritesAndReads(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("kcat"); err != nil {
		t.Skip("kcat is not installed")
	}
	addr := runKafka(t, testOptions(t)).Addr()
	kcat := func(input string, args ...string) string {
		cmd := exec.CommandContext(testContext(t), "kcat", append([]string{"-b", addr, "-t", testTopic}, args...)...)
		cmd.Stdin, cmd.Stderr = strings.NewReader(input), t.Output()
		return string(must(cmd.Output())(t))
	}
	connect(t, addr).produce("a")
	kcat("b\n", "-P")
	if got := kcat("", "-C", "-e", "-q"); got != "a\nb\n" {
		t.Errorf("kcat read %q", got)
	}
}

func TestAStrayClientIsTurnedAway(t *testing.T) {
	t.Parallel()
	addr := runKafka(t, testOptions(t)).Addr()
	for name, request := range map[string]string{
		"a browser":       "GET / HTTP/1.1\r\n\r\n",
		"an unknown kind": "\x00\x00\x00\x0a\x7f\x00\x00\x00\x00\x00\x00\x01\x00\x00",
		"an empty frame":  "\x00\x00\x00\x00\x00\x00",
	} {
		conn := must(net.Dial("tcp", addr))(t)
		check(t, conn.SetDeadline(time.Now().Add(patience)))
		must(io.WriteString(conn, request))(t)
		if answer, err := io.ReadAll(conn); len(answer) > 0 || err != nil {
			t.Errorf("%s got %q, and error %v", name, answer, err)
		}
		check(t, conn.Close())
	}
	connect(t, addr).produce("still serving")
}

// failingListener fails each Accept with its next error.
type failingListener struct {
	net.Listener
	errs []error
}

func (l *failingListener) Accept() (net.Conn, error) {
	err := l.errs[0]
	l.errs = l.errs[1:]
	return nil, err
}

func TestRunningOutOfFilesDoesNotEndTheListener(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := kafkaListener{Listener: &failingListener{errs: []error{syscall.EMFILE, net.ErrClosed}}, log: slog.New(slog.DiscardHandler)}
		if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("gave up on %v", err)
		}
	})
}
