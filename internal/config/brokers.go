package config

import (
	"errors"
	"net"
	"regexp"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/headroom-project/headroom/pkg/stream/kafkalog"
	"github.com/headroom-project/headroom/pkg/stream/natsbus"
)

// Brokers says where Kafka and NATS are, and what Headroom's things are called there.
type Brokers struct {
	Kafka    Kafka
	NATS     NATS
	Embedded Embedded
}

// Kafka is the kafka section. With no brokers, the embedded one is meant.
type Kafka struct {
	Brokers           []string      `yaml:"brokers"`
	EventsTopic       string        `yaml:"events_topic"`
	DecisionsTopic    string        `yaml:"decisions_topic"`
	DeadLetterTopic   string        `yaml:"dead_letter_topic"`
	Group             string        `yaml:"group"`
	Partitions        int           `yaml:"partitions"`
	ReplicationFactor int           `yaml:"replication_factor"`
	Retention         time.Duration `yaml:"retention"`
}

// Topic returns the settings of the named topic.
func (k Kafka) Topic(name string) kafkalog.Config {
	return kafkalog.Config{Brokers: k.Brokers, Topic: name,
		Partitions: k.Partitions, ReplicationFactor: k.ReplicationFactor, Retention: k.Retention}
}

// DeadLetters returns the settings of the dead-letter topic, for which one partition is plenty.
func (k Kafka) DeadLetters() kafkalog.Config {
	k.Partitions = 1
	return k.Topic(k.DeadLetterTopic)
}

// NATS is the nats section. With no URL, the embedded server is meant.
type NATS struct {
	URL               string `yaml:"url"`
	Subject           string `yaml:"subject"`
	CommandsStream    string `yaml:"commands_stream"`
	ReportsStream     string `yaml:"reports_stream"`
	StateBucket       string `yaml:"state_bucket"`
	CheckpointsBucket string `yaml:"checkpoints_bucket"`
	Replicas          int    `yaml:"replicas"`
}

// Bus returns the settings of the connection.
func (n NATS) Bus() natsbus.Config { return natsbus.Config(n) }

// Embedded is the section for the brokers that `headroom up` runs itself.
type Embedded struct {
	MaxLogSize  Bytes  `yaml:"max_log_size"`
	KafkaListen string `yaml:"kafka_listen"`
	NATSListen  string `yaml:"nats_listen"`
}

// Bytes is a size, written as in "512MB" or "2GiB".
type Bytes int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || int64(n) < 0 {
		return errors.New("expected a size such as 512MB or 2GiB")
	}
	*b = Bytes(n)
	return nil
}

// smallestLog leaves every partition room for several of the largest batches.
const smallestLog = 16 << 20

var (
	kafkaName   = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	natsName    = regexp.MustCompile(`^[A-Za-z0-9_-]{1,200}$`)
	natsSubject = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)
)

// DefaultBrokers is the embedded brokers, with the default names.
func DefaultBrokers() Brokers {
	return Brokers{
		Kafka: Kafka{EventsTopic: "headroom.events", DecisionsTopic: "headroom.decisions", Group: "headroom",
			DeadLetterTopic: "headroom.dead-letters", Partitions: 8, Retention: 7 * 24 * time.Hour},
		NATS: NATS{Subject: "headroom", CommandsStream: "HEADROOM_COMMANDS", ReportsStream: "HEADROOM_REPORTS",
			StateBucket: "headroom_state", CheckpointsBucket: "headroom_checkpoints", Replicas: 1},
		Embedded: Embedded{MaxLogSize: 512_000_000},
	}
}

type keyed struct{ key, value string }

func resolveBrokers(doc document, needs Needs, found *problems) Brokers {
	b := DefaultBrokers()
	if k, node := &b.Kafka, doc.Kafka; needs.Kafka && !found.add(node.Decode(k)) {
		for i, broker := range k.Brokers {
			found.require(isAddress(broker), node, "brokers."+strconv.Itoa(i), "expected one host:port, such as kafka:9092")
		}
		for _, name := range []keyed{{"events_topic", k.EventsTopic}, {"decisions_topic", k.DecisionsTopic},
			{"dead_letter_topic", k.DeadLetterTopic}, {"group", k.Group}} {
			found.require(kafkaName.MatchString(name.value), node, name.key, "may hold only letters, digits, dots, hyphens and underscores")
		}
		found.require(k.EventsTopic != k.DecisionsTopic, node, "decisions_topic", "must differ from events_topic")
		found.require(k.DeadLetterTopic != k.EventsTopic && k.DeadLetterTopic != k.DecisionsTopic, node, "dead_letter_topic",
			"must differ from events_topic and decisions_topic")
		found.require(k.Partitions >= 1 && k.Partitions <= 4096, node, "partitions", "must be from 1 to 4096")
		found.require(k.ReplicationFactor >= 0, node, "replication_factor", "must not be negative")
		found.require(k.Retention >= time.Hour, node, "retention", "must be 1h or more, to outlast the checkpoints")
	}
	if n, node := &b.NATS, doc.NATS; needs.NATS && !found.add(node.Decode(n)) {
		for _, name := range []keyed{{"commands_stream", n.CommandsStream}, {"reports_stream", n.ReportsStream},
			{"state_bucket", n.StateBucket}, {"checkpoints_bucket", n.CheckpointsBucket}} {
			found.require(natsName.MatchString(name.value), node, name.key, "may hold only letters, digits, hyphens and underscores")
		}
		found.require(n.CommandsStream != n.ReportsStream, node, "reports_stream", "must differ from commands_stream")
		found.require(natsSubject.MatchString(n.Subject), node, "subject", "expected words joined by dots, such as acme.headroom")
		found.require(n.Replicas >= 1 && n.Replicas <= 5, node, "replicas", "must be from 1 to 5")
	}
	if e, node := &b.Embedded, doc.Embedded; !found.add(node.Decode(e)) {
		found.require(e.MaxLogSize >= smallestLog, node, "max_log_size", "must be %s or more", humanize.IBytes(smallestLog))
		for _, listen := range []keyed{{"kafka_listen", e.KafkaListen}, {"nats_listen", e.NATSListen}} {
			found.require(listen.value == "" || isAddress(listen.value), node, listen.key, "expected host:port, such as 127.0.0.1:9092")
		}
	}
	return b
}

func isAddress(text string) bool {
	host, port, err := net.SplitHostPort(text)
	_, badPort := strconv.ParseUint(port, 10, 16)
	return err == nil && badPort == nil && host != ""
}
