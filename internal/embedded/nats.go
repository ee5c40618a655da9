package embedded

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// natsStartTimeout covers only opening the port: the store is loaded before.
const natsStartTimeout = time.Minute

// NATS is a running embedded NATS server with JetStream.
type NATS struct {
	url   string
	close func() error
}

// StartNATS starts NATS on the data in Dir/nats, and returns once it accepts
// clients. Every write is synced before it is acknowledged. Streams are
// bounded by the limits that their creators give them.
func StartNATS(opts Options) (*NATS, error) {
	dir, err := lockFolder(opts.Dir, "nats")
	if err != nil {
		return nil, fmt.Errorf("embedded NATS: %w", err)
	}
	n, err := startNATS(opts, dir)
	if err != nil {
		return nil, fmt.Errorf("embedded NATS: %w", errors.Join(err, dir.unlock()))
	}
	return n, nil
}

func startNATS(opts Options, dir *folder) (*NATS, error) {
	log := &brokerLog{log: opts.logger("nats")}
	addr, err := listenAddress(opts.NATSListen, log.log)
	if err != nil {
		return nil, err
	}
	listenHost, clientHost := addr.IP.String(), addr.IP.String()
	if isWildcard(addr) {
		listenHost, clientHost = "0.0.0.0", "127.0.0.1"
	}
	port := addr.Port
	if port == 0 {
		port = server.RANDOM_PORT // to NATS, 0 means 4222
	}
	srv, err := server.NewServer(&server.Options{
		ServerName: "headroom",
		Host:       listenHost,
		Port:       port,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   dir.path,
		SyncAlways: true,
	})
	if err != nil {
		return nil, err
	}
	srv.SetLogger(log, false, false)
	stop := func() {
		srv.Shutdown()
		srv.WaitForShutdown()
	}
	srv.Start()
	if err := awaitNATS(srv, log); err != nil {
		stop()
		return nil, err
	}
	bound, ok := srv.Addr().(*net.TCPAddr)
	if !ok {
		stop()
		return nil, errors.New("the server has no TCP address")
	}
	return &NATS{
		url: "nats://" + net.JoinHostPort(clientHost, strconv.Itoa(bound.Port)),
		close: sync.OnceValue(func() error {
			stop()
			return dir.unlock()
		}),
	}, nil
}

// awaitNATS waits in short steps, since a server that failed to start says so
// only in its log.
func awaitNATS(srv *server.Server, log *brokerLog) error {
	for deadline := time.Now().Add(natsStartTimeout); time.Now().Before(deadline); {
		if err := log.firstFailure(); err != nil {
			return err
		}
		if srv.ReadyForConnections(100 * time.Millisecond) {
			return nil
		}
	}
	return fmt.Errorf("not ready after %s", natsStartTimeout)
}

// URL returns the address for clients, as nats://host:port.
func (n *NATS) URL() string { return n.url }

// Close stops the server and frees its folder. Calling it again is harmless.
func (n *NATS) Close() error { return n.close() }
