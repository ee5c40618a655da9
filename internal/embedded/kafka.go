package embedded

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Kafka is a running embedded Kafka: one broker, with its log on disk.
type Kafka struct {
	addr  string
	close func() error
}

// StartKafka starts Kafka on the data in Dir/kafka, and returns once the
// topics exist and the log is within its cap. Every write is synced before it
// is acknowledged.
func StartKafka(opts Options) (*Kafka, error) {
	dir, err := lockFolder(opts.Dir, "kafka")
	if err != nil {
		return nil, fmt.Errorf("embedded Kafka: %w", err)
	}
	k, err := startKafka(opts, dir)
	if err != nil {
		return nil, fmt.Errorf("embedded Kafka: %w", errors.Join(err, dir.unlock()))
	}
	return k, nil
}

func startKafka(opts Options, dir *folder) (*Kafka, error) {
	log := &brokerLog{log: opts.logger("kafka")}
	limits, err := newBudget(cmp.Or(opts.MaxLogBytes, DefaultMaxLogBytes), opts.Topics)
	if err != nil {
		return nil, err
	}
	addr, err := listenAddress(opts.KafkaListen, log.log)
	if err != nil {
		return nil, err
	}
	if isWildcard(addr) {
		return nil, fmt.Errorf("cannot listen on %q: Kafka tells clients to come back to its address, so name the one that they reach, such as 127.0.0.1:%d", opts.KafkaListen, addr.Port)
	}
	if err := recoverLog(dir.path, log.log); err != nil {
		return nil, fmt.Errorf("recover the log: %w", err)
	}

	socket, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, err
	}
	trimmer := &retention{dir: dir.path, budget: limits, log: log.log}
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ClusterID(rand.Text()), // kept with the data, so it tells one log from another
		kfake.DataDir(dir.path),
		kfake.SyncWrites(),
		kfake.BrokerConfigs(brokerConfigs(limits)),
		kfake.WithLogger(log),
		kfake.ListenFn(func(string, string) (net.Listener, error) {
			return &kafkaListener{Listener: socket, beforeProduce: trimmer.makeRoom, log: log.log}, nil
		}),
	)
	if err != nil {
		_ = socket.Close() // kfake may have closed it already
		return nil, fmt.Errorf("open %s: %w", dir.path, err)
	}
	if err := ensureTopics(cluster, opts.Topics, limits, log.log); err != nil {
		cluster.Close()
		return nil, err
	}
	trimmer.start(cluster)
	return &Kafka{
		addr: socket.Addr().String(),
		close: sync.OnceValue(func() error {
			trimmer.stop()
			cluster.Close()
			return errors.Join(log.firstFailure(), dir.unlock())
		}),
	}, nil
}

func brokerConfigs(limits budget) map[string]string {
	const never = 100 * 365 * 24 * time.Hour
	return map[string]string{
		// kfake's own cleaner can empty a partition, which then restarts at
		// offset 0, and its compaction is not safe against a crash.
		"log.cleaner.backoff.ms":  strconv.FormatInt(never.Milliseconds(), 10),
		"log.retention.ms":        "-1",
		"log.segment.bytes":       strconv.FormatInt(limits.defaultSegmentBytes(), 10),
		"state.log.compact.bytes": strconv.FormatInt(limits.stateLogBytes(), 10),
	}
}

// Addr returns the bootstrap address for clients, as host:port.
func (k *Kafka) Addr() string { return k.addr }

// Close stops the broker and frees its folder. Calling it again is harmless.
func (k *Kafka) Close() error { return k.close() }
