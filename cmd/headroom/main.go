// Headroom keeps the fewest replicas that hold an SLO, and says why.
package main

import "github.com/headroom-project/headroom/internal/cli"

func main() { cli.Main(cli.Headroom()) }
