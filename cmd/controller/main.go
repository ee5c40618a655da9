// Controller is Headroom's controller role, as a process of its own.
package main

import "github.com/headroom-project/headroom/internal/cli"

func main() { cli.Main(cli.Controller()) }
