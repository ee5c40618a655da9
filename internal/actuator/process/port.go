package process

import (
	"errors"
	"fmt"
	"net"
	"sync"
)

// reservedPorts holds the ports of every driver's replicas. Until a replica
// binds its port the kernel takes it for free, and may offer it a second time.
var reservedPorts sync.Map

// reservePort finds a free loopback port that no other replica has been given.
func reservePort() (int, error) {
	for range 100 {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
		if err != nil {
			return 0, fmt.Errorf("no port for a replica: %w", err)
		}
		port := int(listener.Addr().(*net.TCPAddr).AddrPort().Port())
		if err := listener.Close(); err != nil {
			return 0, fmt.Errorf("no port for a replica: %w", err)
		}
		if _, taken := reservedPorts.LoadOrStore(port, struct{}{}); !taken {
			return port, nil
		}
	}
	return 0, errors.New("no port for a replica: the free ones are all given out")
}

func releasePort(port int) {
	reservedPorts.Delete(port)
}
