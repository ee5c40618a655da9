package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/headroom-project/headroom/internal/yamlfile"
)

// KafkaSecurity is how a client and a Kafka cluster prove themselves to each other.
type KafkaSecurity struct {
	TLS  *TLS  `yaml:"tls"`
	SASL *SASL `yaml:"sasl"`
}

// TLS is a client's TLS settings. `tls: true` trusts the system's authorities.
type TLS struct {
	// CA, Cert and Key are PEM files.
	CA   string `yaml:"ca"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
	// ServerName is the name in the server's certificate, where that is not its address.
	ServerName string `yaml:"server_name"`

	off bool
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *TLS) UnmarshalText(text []byte) error {
	if t.off = string(text) == "false"; !t.off && string(text) != "true" {
		return errors.New("expected true, false, or files as in {ca: ca.pem}")
	}
	return nil
}

// Load reads the files. It returns nil where TLS is not wanted.
func (t *TLS) Load() (*tls.Config, error) {
	if t == nil || t.off {
		return nil, nil
	}
	loaded := &tls.Config{ServerName: t.ServerName, MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		authorities, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, fmt.Errorf("tls.ca: %w", err)
		}
		if loaded.RootCAs = x509.NewCertPool(); !loaded.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("tls.ca: %s holds no PEM certificate", t.CA)
		}
	}
	if t.Cert != "" {
		// Read for each connection too, so that a renewed certificate needs no restart.
		loaded.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
			return &pair, err
		}
		if _, err := loaded.GetClientCertificate(nil); err != nil {
			return nil, fmt.Errorf("tls.cert and tls.key: %w", err)
		}
	}
	return loaded, nil
}

// SASL is a Kafka user.
type SASL struct {
	// Mechanism is PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, in either case.
	Mechanism string `yaml:"mechanism"`
	Username  string `yaml:"username"`
	Password  string `yaml:"password"`
}

// Load returns the mechanism, or nil where SASL is not wanted.
func (s *SASL) Load() (sasl.Mechanism, error) {
	if s == nil {
		return nil, nil
	}
	algorithm := scram.SHA256
	switch strings.ToUpper(s.Mechanism) {
	case "PLAIN":
		return plain.Mechanism{Username: s.Username, Password: s.Password}, nil
	case "SCRAM-SHA-512":
		algorithm = scram.SHA512
	case "SCRAM-SHA-256":
	default:
		return nil, errors.New("the mechanism must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	}
	mechanism, err := scram.Mechanism(algorithm, s.Username, s.Password)
	if err != nil { // it quotes the password
		return nil, errors.New("the username or password holds a character that SCRAM does not allow, such as a line break")
	}
	return mechanism, nil
}

// check reads no file, since a config is often checked on another machine than it runs on.
func (s KafkaSecurity) check(node *yamlfile.Node, found *problems) {
	if t := s.TLS; t != nil {
		found.require((t.Cert == "") == (t.Key == ""), node, "tls", "a client certificate needs both cert and key")
		found.require(!strings.Contains(t.CA+t.Cert+t.Key, "-----BEGIN"), node, "tls", "ca, cert and key name files, and do not hold their text")
	}
	if s.SASL != nil {
		_, err := s.SASL.Load()
		found.require(err == nil, node, "sasl", "%v", err)
		found.require(s.SASL.Username != "" && s.SASL.Password != "", node, "sasl", "needs a username and a password")
	}
}
