// Actuator is Headroom's actuator role, as a process of its own.
package main

import "github.com/headroom-project/headroom/internal/cli"

func main() { cli.Main(cli.Actuator()) }
