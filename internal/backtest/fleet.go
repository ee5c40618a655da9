package backtest

// A fleet is the replicas of the simulated service.
type fleet struct {
	ready, wanted int
	// starting is in the order of asking.
	starting []launch
}

type launch struct{ replicas, readyAt int }

// resize asks for a count. New replicas serve from the tick readyAt; those
// that are still starting are the first to go.
func (f *fleet) resize(to, readyAt int) {
	if to > f.wanted {
		f.starting = append(f.starting, launch{to - f.wanted, readyAt})
	}
	for surplus := f.wanted - to; surplus > 0 && len(f.starting) > 0; {
		newest := &f.starting[len(f.starting)-1]
		dropped := min(surplus, newest.replicas)
		surplus -= dropped
		if newest.replicas -= dropped; newest.replicas == 0 {
			f.starting = f.starting[:len(f.starting)-1]
		}
	}
	f.wanted, f.ready = to, min(f.ready, to)
}

// advance lets the replicas serve whose start-up has ended by a tick.
func (f *fleet) advance(now int) {
	for len(f.starting) > 0 && f.starting[0].readyAt <= now {
		f.ready += f.starting[0].replicas
		f.starting = f.starting[:copy(f.starting, f.starting[1:])]
	}
}
