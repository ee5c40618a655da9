package config

import (
	"cmp"

	"github.com/headroom-project/headroom/internal/actuator/process"
	"github.com/headroom-project/headroom/internal/actuator/webhook"
	"github.com/headroom-project/headroom/internal/yamlfile"
)

// DefaultAgent takes the commands of the targets that name no other agent.
const DefaultAgent = "default"

// An Actuator is the local settings of one kind of driver.
type Actuator struct {
	Process *process.Config `yaml:"process"`
	Webhook *webhook.Config `yaml:"webhook"`
}

// actuatorSection leaves the drivers' settings unread, since only their agent has their secrets.
type actuatorSection struct {
	Agent   string         `yaml:"agent"`
	Process *yamlfile.Node `yaml:"process"`
	Webhook *yamlfile.Node `yaml:"webhook"`
}

func (s *actuatorSection) resolve(target *yamlfile.Node, fill placeholders, needs Needs, found *problems) (a Actuator) {
	drivers := target.Get("actuator").Without("agent")
	kinds := drivers.Keys()
	switch {
	case len(kinds) == 0:
		found.add(target.Errorf("actuator", "needs one of process and webhook"))
		return a
	case len(kinds) > 1:
		found.add(target.Errorf("actuator", "has both %s and %s; to drop one that is inherited, write `%[1]s: null`", kinds[0], kinds[1]))
		return a
	case needs.Agent == nil || !needs.Agent(cmp.Or(s.Agent, DefaultAgent)) || found.add(drivers.Decode(&a)):
		return a
	}

	var key string
	var err error
	if a.Process != nil {
		key, err = a.Process.Check()
	} else {
		// Checked first: a placeholder is not valid in a host, so that a label's value cannot choose where commands go.
		key, err = a.Webhook.Check()
		a.Webhook.URL = fill.inURL(a.Webhook.URL)
	}
	found.require(err == nil, target, "actuator."+kinds[0]+"."+key, "%v", err)
	return a
}
