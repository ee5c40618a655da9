package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// OutsideKafka starts three brokers in memory, to stand for a cluster that someone else runs.
func OutsideKafka(t testing.TB, opts ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(opts...)
	Must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// An Outsider is someone else's Kafka client. It uses another library than Headroom does.
type Outsider struct {
	*kgo.Client
	t testing.TB
}

// NewOutsider connects for the length of the test.
func NewOutsider(t testing.TB, brokers []string, opts ...kgo.Opt) Outsider {
	t.Helper()
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	Must(t, err)
	t.Cleanup(client.Close)
	return Outsider{client, t}
}

// Write appends a record for each value.
func (o Outsider) Write(topic string, partition int32, values ...string) {
	o.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)})
	}
	Must(o.t, o.ProduceSync(o.t.Context(), records...).FirstErr())
}

// Commit sets the offset of a group that has no members.
func (o Outsider) Commit(group, topic string, partition int32, offset int64) {
	o.t.Helper()
	request := kmsg.NewPtrOffsetCommitRequest()
	at := kmsg.NewOffsetCommitRequestTopicPartition()
	at.Partition, at.Offset = partition, offset
	layout, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}).RequestWith(o.t.Context(), o)
	Must(o.t, err)
	request.Group = group
	request.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: topic, TopicID: layout.Topics[0].TopicID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{at}}}
	answer, err := request.RequestWith(o.t.Context(), o)
	Must(o.t, err)
	Must(o.t, kerr.ErrorForCode(answer.Topics[0].Partitions[0].ErrorCode))
}

// Certificate makes a certificate for 127.0.0.1 that is its own authority. It returns the
// PEM files, and settings with which a server or client shows it and requires it of the other.
func Certificate(t testing.TB) (certFile, keyFile string, mutual *tls.Config) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		Must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	certFile, keyFile = write("CERTIFICATE", cert), write("PRIVATE KEY", private)
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	Must(t, err)
	trusted := x509.NewCertPool()
	trusted.AddCert(pair.Leaf)
	return certFile, keyFile, &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert}
}
