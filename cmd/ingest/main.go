// Ingest is Headroom's ingest role, as a process of its own.
package main

import "github.com/headroom-project/headroom/internal/cli"

func main() { cli.Main(cli.Ingest()) }
