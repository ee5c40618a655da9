package wire

var scales = map[string]float64{
	"nanoseconds": 1e-9, "microseconds": 1e-6, "milliseconds": 1e-3, "ms": 1e-3, "seconds": 1,
	"minutes": 60, "hours": 3600, "days": 86400, "percent": 0.01,
}

// ScaleOf returns a Point's Scale for a unit as Prometheus spells it, such as "milliseconds".
func ScaleOf(unit string) float64 { return scales[unit] }
