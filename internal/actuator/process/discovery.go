package process

import (
	"encoding/json"
	"net/http"
	"net/netip"
)

// A targetGroup is an entry of Prometheus HTTP service discovery.
type targetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

// serveDiscovery lists the backends, one a group. Only this machine can reach
// them, so no other is told of them.
func serveDiscovery(w http.ResponseWriter, r *http.Request, backends []*backend) {
	if client, err := netip.ParseAddrPort(r.RemoteAddr); err != nil || !client.Addr().IsLoopback() {
		http.Error(w, "replicas are listed for loopback clients only", http.StatusForbidden)
		return
	}
	groups := make([]targetGroup, len(backends))
	for i, b := range backends {
		groups[i] = targetGroup{Targets: []string{b.address}, Labels: map[string]string{}}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(groups) // fails only when the client has gone
}
