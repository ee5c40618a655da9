package source

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/kafkaclient"
)

// longestCatchUp is how long past its time a Listener goes on, to get through what was there when it began.
const longestCatchUp = 30 * time.Second

// A Listener reads a source's topics for a while. It joins no group and commits nothing.
type Listener struct {
	Source       config.KafkaSource
	Own          Own
	Since, Until time.Time
	// Take is called for several partitions at once.
	Take func(Batch)
}

// Run reads the records from Since on. It also fails if the user could not join the source's group.
func (l Listener) Run(ctx context.Context) error {
	client, err := l.Own.openKafka(l.Source.Cluster, l.Source.Topics)
	if err != nil {
		return err
	}
	defer client.Close()
	var topics errgroup.Group
	for _, topic := range l.Source.Topics {
		topics.Go(func() error { return l.readTopic(ctx, client, topic) })
	}
	if err := topics.Wait(); err != nil {
		return err
	}
	_, _, err = client.Members(ctx, l.Source.Group, kafkaclient.Read)
	return err
}

func (l Listener) readTopic(ctx context.Context, client *kafkaclient.Client, topic string) error {
	partitions, err := client.Partitions(ctx, topic, kafkaclient.Read)
	if err != nil {
		return err
	}
	ends, err := client.Ends(ctx, topic, partitions)
	if err != nil {
		return err
	}
	starts, err := client.Since(ctx, topic, partitions, l.Since)
	if err != nil {
		return err
	}
	var reading errgroup.Group
	for partition, next := range starts {
		if next < 0 {
			next = ends[partition]
		}
		reading.Go(func() error {
			for behind := true; time.Now().Before(l.Until) || behind && time.Since(l.Until) < longestCatchUp; {
				records, err := client.Fetch(ctx, topic, partition, next)
				if err != nil {
					return err
				}
				if len(records) > 0 {
					l.Take(Batch{l.Source, topic, partition, records})
					next = records[len(records)-1].Offset + 1
				}
				behind = len(records) > 0 && next < ends[partition]
			}
			return nil
		})
	}
	return reading.Wait()
}
