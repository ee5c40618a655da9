package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/kafkaclient"
	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/internal/wire"
)

func kafkaLag(s config.LagSource, own Own) Polled {
	metrics := []string{config.KafkaLagMetric, config.KafkaArrivalsMetric, config.KafkaMembersMetric}
	return Polled{Name: "kafka_lag/" + s.Name, Interval: s.Interval, Metrics: metrics, Open: func() ([]Question, func(), error) {
		var topics []string
		for _, group := range s.Groups {
			topics = append(topics, group.Topics...)
		}
		client, err := own.openKafka(s.Cluster, slices.Compact(slices.Sorted(slices.Values(topics))))
		if err != nil {
			return nil, nil, err
		}
		var questions []Question
		for _, group := range s.Groups {
			watched := watchedGroup{client, group, []selector.Label{{Name: "source", Value: s.Name}, {Name: "group", Value: group.Name}}}
			questions = append(questions, Question{group.Name, metrics, watched.read})
		}
		return questions, client.Close, nil
	}}
}

type watchedGroup struct {
	client *kafkaclient.Client
	config.ConsumerGroup
	labels []selector.Label
}

// A position is how far a group has come in one topic.
type position struct {
	topic                   string
	partitions              []int
	committed, starts, ends kafkaclient.Offsets
}

// read gives all of the group's partitions or none, since part of a backlog would pass for the whole.
func (g watchedGroup) read(ctx context.Context) ([]wire.Point, error) {
	var positions []position
	hasCommits := false
	for _, topic := range g.Topics {
		p, err := g.position(ctx, topic)
		if err != nil {
			return nil, err
		}
		positions, hasCommits = append(positions, p), hasCommits || len(p.committed) > 0
	}
	members, exists, err := g.client.Members(ctx, g.Name)
	if err != nil {
		return nil, err
	}

	var points, lags []wire.Point
	// A group with commits that is not described uses Kafka 4's protocol, and may have any number of members.
	if exists || !hasCommits {
		points = append(points, wire.Point{Metric: config.KafkaMembersMetric, Labels: g.labels, Value: float64(members)})
	}
	hasRecords := false
	for _, p := range positions {
		for _, partition := range p.partitions {
			labels := append(slices.Clip(g.labels), selector.Label{Name: "topic", Value: p.topic}, selector.Label{Name: "partition", Value: strconv.Itoa(partition)})
			points = append(points, wire.Point{Metric: config.KafkaArrivalsMetric, Labels: labels, Value: float64(p.ends[partition])})
			lags = append(lags, wire.Point{Metric: config.KafkaLagMetric, Labels: labels, Value: float64(p.lag(partition, g.FromOldest))})
			hasRecords = hasRecords || p.ends[partition] > p.starts[partition]
		}
	}
	if hasRecords && !hasCommits && !g.FromOldest {
		// No lag would be right for a new group, and ruinous for a misspelt one.
		return points, fmt.Errorf("the group %q %w", g.Name, errNoCommits)
	}
	return append(points, lags...), nil
}

var errNoCommits = errors.New("has committed no offset, so its lag is not known; check its name, or if it will read all that is there, write `start: oldest`")

func (g watchedGroup) position(ctx context.Context, topic string) (p position, err error) {
	p.topic = topic
	if p.partitions, err = g.client.Partitions(ctx, topic); err != nil {
		return p, err
	}
	// The commits come first, so that none is beyond the end.
	if p.committed, err = g.client.Committed(ctx, g.Name, topic, p.partitions); err != nil {
		return p, err
	}
	if p.starts, err = g.client.Starts(ctx, topic, p.partitions); err != nil {
		return p, err
	}
	p.ends, err = g.client.Ends(ctx, topic, p.partitions)
	return p, err
}

// lag counts the records of a partition that are still there for the group to read.
func (p position) lag(partition int, fromOldest bool) int64 {
	committed, ok := p.committed[partition]
	if !ok && !fromOldest {
		return 0
	}
	return max(0, p.ends[partition]-max(committed, p.starts[partition]))
}
