package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// childDirVariable makes the test binary run both brokers instead of tests.
const childDirVariable = "HEADROOM_EMBEDDED_TEST_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDirVariable); dir != "" {
		if err := serveUntilStdinCloses(dir); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func serveUntilStdinCloses(dir string) error {
	opts := Options{Dir: dir, Topics: []Topic{{Name: testTopic, Partitions: 1}}}
	k, err := StartKafka(opts)
	if err != nil {
		return err
	}
	n, err := StartNATS(opts)
	if err != nil {
		return err
	}
	fmt.Println(k.Addr(), n.URL())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

type child struct {
	pid                int
	kafkaAddr, natsURL string
	kill               func()
}

func startChild(t testing.TB, dir string) child {
	t.Helper()
	ctx, cancel := context.WithCancel(testContext(t))
	cmd := exec.CommandContext(ctx, must(os.Executable())(t)) // cancelling sends SIGKILL
	cmd.Env = append(os.Environ(), childDirVariable+"="+dir)
	cmd.Stderr = os.Stderr
	must(cmd.StdinPipe())(t) // closes if the test dies, so the child is never an orphan
	stdout := must(cmd.StdoutPipe())(t)
	check(t, cmd.Start())
	c := child{pid: cmd.Process.Pid, kill: func() {
		cancel()
		_ = cmd.Wait() // it was killed
	}}
	t.Cleanup(c.kill)
	must(fmt.Fscanln(bufio.NewReader(stdout), &c.kafkaAddr, &c.natsURL))(t)
	return c
}

func connectJetStream(t *testing.T, url string) jetstream.JetStream {
	t.Helper()
	conn := must(nats.Connect(url, nats.NoReconnect(), nats.Timeout(patience)))(t)
	t.Cleanup(conn.Close)
	return must(jetstream.New(conn))(t)
}

func TestAcknowledgedRecordsAndOffsetsOutlastKill9(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	acknowledged := map[int64]string{}
	var committed int64 = -1
	for round := range 3 {
		broker := startChild(t, dir)
		c := connect(t, broker.kafkaAddr)
		values := c.values()
		for offset, value := range acknowledged {
			if offset >= int64(len(values)) || values[offset] != value {
				t.Fatalf("round %d: lost %q at offset %d", round, value, offset)
			}
		}
		if round > 0 && c.committed() != committed {
			t.Fatalf("round %d: committed offset is %d, want %d", round, c.committed(), committed)
		}

		// The kill lands among writes, which go on until one fails.
		killed := make(chan struct{})
		for i := 0; ; i++ {
			value := fmt.Sprint(round, "/", i)
			offset, err := c.tryProduce(testTopic, 0, []byte(value))
			if err != nil && i > 20 {
				break
			}
			check(t, err)
			acknowledged[offset] = value
			if i == 20 {
				committed = offset
				c.commit(committed)
				go func() {
					broker.kill()
					close(killed)
				}()
			}
		}
		<-killed
	}
}

func TestJetStreamOutlastsKill9(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), testContext(t)
	checkpoint := slices.Repeat([]byte("state"), 60_000)

	broker := startChild(t, dir)
	js := connectJetStream(t, broker.natsURL)
	must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "commands", Subjects: []string{"scale"}}))(t)
	for i := range 10 {
		must(js.Publish(ctx, "scale", []byte(strconv.Itoa(i))))(t)
	}
	epochs := must(js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "epochs"}))(t)
	revision := must(epochs.PutString(ctx, "p0", "7"))(t)
	objects := must(js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: "checkpoints"}))(t)
	must(objects.PutBytes(ctx, "web", checkpoint))(t)
	broker.kill()

	js = connectJetStream(t, startChild(t, dir).natsURL)
	last := must(must(js.Stream(ctx, "commands"))(t).GetLastMsgForSubject(ctx, "scale"))(t)
	if last.Sequence != 10 || string(last.Data) != "9" {
		t.Errorf("the last message is %q at %d", last.Data, last.Sequence)
	}
	epoch := must(must(js.KeyValue(ctx, "epochs"))(t).Get(ctx, "p0"))(t)
	if string(epoch.Value()) != "7" || epoch.Revision() != revision {
		t.Errorf("the key is %q at revision %d", epoch.Value(), epoch.Revision())
	}
	if got := must(must(js.ObjectStore(ctx, "checkpoints"))(t).GetBytes(ctx, "web"))(t); !slices.Equal(got, checkpoint) {
		t.Error("the object changed")
	}
}
