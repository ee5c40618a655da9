package kafkalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
)

// sessionTimeout is how long a dead member keeps its partitions. It is the
// least that brokers allow by default.
const sessionTimeout = 6 * time.Second

// An Assignment is one partition that a member holds for a generation of its group.
type Assignment struct {
	Partition int
	// Committed is the offset last given to Commit, by any member, or 0.
	Committed int64
	// Commit stores an offset for the partition's later holders.
	Commit func(offset int64) error
}

// Share joins a consumer group and calls hold for each generation, with the
// partitions that fall to this member: perhaps none. When hold's context ends
// the group waits for it to return; when hold returns first, the group rebalances.
// Share returns when ctx ends or the group fails.
func (t *Topic) Share(ctx context.Context, group string, hold func(context.Context, []Assignment)) error {
	if _, err := t.Partitions(ctx); err != nil {
		return err
	}
	members, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID:                group,
		Brokers:           t.cfg.Brokers,
		Topics:            []string{t.cfg.Topic},
		SessionTimeout:    sessionTimeout,
		HeartbeatInterval: time.Second,
		RebalanceTimeout:  2 * sessionTimeout,
		JoinGroupBackoff:  time.Second,
	})
	if err != nil {
		return fmt.Errorf("set up Kafka group %q: %w", group, err)
	}
	defer members.Close() // waits for hold, then leaves, so that no one waits out the session

	for {
		generation, err := members.Next(ctx)
		if errors.Is(err, kafka.RebalanceInProgress) {
			continue
		}
		if err != nil {
			return fmt.Errorf("join Kafka group %q: %w", group, err)
		}
		var held []Assignment
		for _, p := range generation.Assignments[t.cfg.Topic] {
			held = append(held, Assignment{Partition: p.ID, Committed: max(p.Offset, 0), Commit: func(offset int64) error {
				return generation.CommitOffsets(map[string]map[int]int64{t.cfg.Topic: {p.ID: offset}})
			}})
		}
		generation.Start(func(ctx context.Context) {
			hold(ctx, held)
		})
	}
}
