// Package version says which build this is.
package version

import (
	"runtime"
	"runtime/debug"
)

// Platform is the system and CPU family, on which floating point results depend.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// String returns the module's version, as the Go tool stamped it.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
