package replay

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/core"
	"github.com/headroom-project/headroom/pkg/stream"
	"github.com/headroom-project/headroom/pkg/stream/recording"
)

// A whatIf puts another config in place of the recorded one.
//
// A setting in which that config differs from a target's last recorded spec
// holds for the whole recording; the others change as they really did. So the
// config as it was at the end changes nothing, even across a reload.
type whatIf struct {
	changes map[stream.Owner]change
	// dropped are the targets that the config lacks.
	dropped  map[stream.Owner]bool
	warnings []string
}

type change struct{ from, to stream.TargetSpec }

func newWhatIf(path string, cfg *config.Config) (*whatIf, error) {
	last, err := lastSpecs(path)
	if err != nil {
		return nil, err
	}
	w := &whatIf{changes: map[stream.Owner]change{}, dropped: map[stream.Owner]bool{}}
	var lacking []string
	for _, owner := range slices.Sorted(maps.Keys(last)) {
		target, listed := cfg.Resolve(owner.Name())
		if !listed {
			if w.dropped[owner] = !last[owner].removed; w.dropped[owner] {
				lacking = append(lacking, owner.Name())
			}
			continue
		}
		c := change{from: last[owner].TargetSpec}
		// Through JSON, as the recorded one came, so that an empty list equals none.
		if data, err := json.Marshal(target.Spec); err != nil || json.Unmarshal(data, &c.to) != nil {
			return nil, fmt.Errorf("the config of %q cannot be written to a log", target.Name)
		}
		w.changes[owner] = c
		if leader := c.to.Follows.Target; leader != "" && leader != c.from.Follows.Target {
			w.warnings = append(w.warnings, fmt.Sprintf("%q did not follow %q in the recording, so it has none of its forecasts", target.Name, leader))
		}
	}
	if len(w.changes) == 0 && len(lacking) > 0 {
		return nil, fmt.Errorf("the config has none of the recorded targets: %s", some(lacking))
	}
	if len(lacking) > 0 {
		w.warnings = append(w.warnings, "the config lacks these recorded targets, so nothing is decided for them: "+some(lacking))
	}
	return w, nil
}

// some lists the first few names.
func some(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

type lastSpec struct {
	stream.TargetSpec
	revision int64
	removed  bool
}

func lastSpecs(path string) (map[stream.Owner]lastSpec, error) {
	last := map[stream.Owner]lastSpec{}
	_, err := readFile(path, func(r recording.Record) error {
		if r.Kind == recording.StartKind {
			start, err := r.Start()
			for owner, spec := range start.Specs {
				last[owner] = lastSpec{TargetSpec: spec}
			}
			return err
		}
		if r.Kind != recording.EventKind {
			return nil
		}
		e, _ := r.Event() // the replay itself warns of one that cannot be read
		switch known, found := last[e.Owner]; {
		case e.Spec == nil || e.Spec.Revision <= known.revision:
		case e.Spec.Target != nil:
			last[e.Owner] = lastSpec{*e.Spec.Target, e.Spec.Revision, false}
		case found:
			last[e.Owner] = lastSpec{known.TargetSpec, e.Spec.Revision, true}
		}
		return nil
	})
	return last, err
}

func (w *whatIf) changeState(p *core.Partition) {
	p.Keep(func(owner stream.Owner) bool { return !w.dropped[owner] })
	for owner, spec := range p.Specs() {
		if changed := w.changes[owner].apply(spec); !reflect.DeepEqual(changed, spec) {
			p.Respecify(owner, changed)
		}
	}
}

// changeEvent says whether the event still counts.
func (w *whatIf) changeEvent(e *stream.Event) bool {
	if e.Spec == nil || e.Spec.Target == nil {
		return true
	}
	*e.Spec.Target = w.changes[e.Owner].apply(*e.Spec.Target)
	return !w.dropped[e.Owner]
}

func (c change) apply(spec stream.TargetSpec) stream.TargetSpec {
	overlay(reflect.ValueOf(&spec).Elem(), reflect.ValueOf(c.from), reflect.ValueOf(c.to))
	if spec.Replicas.Min > spec.Replicas.Max { // one is from each side
		spec.Replicas.Min, spec.Replicas.Max = c.to.Replicas.Min, c.to.Replicas.Max
	}
	return spec
}

// overlay sets the fields of into in which from and to differ. By reflection, it needs no word about new fields.
func overlay(into, from, to reflect.Value) {
	switch {
	case reflect.DeepEqual(from.Interface(), to.Interface()):
	case into.Kind() == reflect.Struct && into.Field(0).CanSet():
		for i := range into.NumField() {
			overlay(into.Field(i), from.Field(i), to.Field(i))
		}
	default:
		into.Set(to)
	}
}
