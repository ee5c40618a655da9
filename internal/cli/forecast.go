package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/headroom-project/headroom/internal/display"
	"github.com/headroom-project/headroom/internal/history"
	"github.com/headroom-project/headroom/pkg/forecast"
)

const (
	// The forecaster measures its errors up to learnedHorizon, at steps up to learnedStep.
	learnedHorizon = 24 * time.Hour
	learnedStep    = time.Hour

	maxForecastHorizon = 7 * 24 * time.Hour
	maxForecastStep    = 24 * time.Hour
	maxForecastPoints  = 100_000
	maxQuantiles       = 99
)

type forecastResult struct {
	Points []forecastPoint `json:"points"`
}

type forecastPoint struct {
	Time      time.Time          `json:"time"`
	Quantiles map[string]float64 `json:"quantiles"`
}

// A namedQuantile keeps the spelling that it was asked for in, which is its key in the JSON.
type namedQuantile struct {
	name string
	p    float64
}

func forecastCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forecast [FILE]",
		Short: "Forecast a metric from its history, in a file or in Prometheus",
		Long: `Forecast a metric from its history, in a file or in Prometheus.

FILE is CSV with a time and a value in each row, an export from Grafana,
CloudWatch or Prometheus, or - for standard input. The forecast has a point for
each of its steps, from one after the last sample to the horizon. What was
assumed goes to standard error.`,
		Example: `  headroom forecast requests.csv --horizon 1h --quantiles 0.1,0.5,0.9 --json
  headroom forecast --prometheus http://localhost:9090 --query 'sum(rate(http_requests_total[2m]))'`,
	}
	ahead := durationFlag(cmd, "horizon", time.Hour, "how far ahead to forecast: a `duration` up to 7d")
	quantileTexts := cmd.Flags().StringSlice("quantiles", []string{"0.1", "0.5", "0.9"}, "`probabilities` to print, each between 0 and 1")
	load, out := historyFlags(cmd).load, outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		horizon := *ahead
		if horizon <= 0 || horizon > maxForecastHorizon {
			return fmt.Errorf("--horizon must be more than 0, and %s or less", history.Span(maxForecastHorizon))
		}
		quantiles, err := parseQuantiles(*quantileTexts)
		if err != nil {
			return err
		}
		zone, err := historyZone(cmd)
		if err != nil {
			return err
		}
		series, err := load(args)
		if err != nil {
			return err
		}
		result, err := forecastSeries(series, horizon, quantiles, zone)
		if err != nil {
			return err
		}
		for _, note := range slices.Concat(series.Notes, forecastCaveats(series, horizon)) {
			fmt.Fprintln(cmd.ErrOrStderr(), "Note:", note)
		}
		return show(out, result, func(w io.Writer, r forecastResult) { printForecast(w, series, quantiles, r) })
	}
	return cmd
}

// parseQuantiles returns the quantiles in rising order.
func parseQuantiles(texts []string) ([]namedQuantile, error) {
	if len(texts) == 0 || len(texts) > maxQuantiles {
		return nil, fmt.Errorf("--quantiles takes from 1 to %d probabilities, as in 0.1,0.5,0.9", maxQuantiles)
	}
	var quantiles []namedQuantile
	for _, text := range texts {
		text = strings.TrimSpace(text)
		p, err := strconv.ParseFloat(text, 64)
		if err != nil || !(p > 0 && p < 1) {
			return nil, fmt.Errorf("--quantiles: %q is not a number above 0 and below 1; write the 90th percentile as 0.9", text)
		}
		quantiles = append(quantiles, namedQuantile{text, p})
	}
	slices.SortStableFunc(quantiles, func(a, b namedQuantile) int { return cmp.Compare(a.p, b.p) })
	return slices.Compact(quantiles), nil
}

func forecastSeries(series history.Series, horizon time.Duration, quantiles []namedQuantile, zone *time.Location) (forecastResult, error) {
	steps := max(1, int(horizon/series.Step))
	if series.Step > maxForecastStep {
		return forecastResult{}, fmt.Errorf("the samples are %s apart, and a forecast needs one a day or more; export a step of 1h or less", history.Span(series.Step))
	}
	if steps > maxForecastPoints {
		return forecastResult{}, fmt.Errorf("%s at a step of %s is over the limit of %d points; give a shorter --horizon or a longer --step",
			history.Span(horizon), history.Span(series.Step), maxForecastPoints)
	}
	f := forecast.New(forecast.Config{Step: series.Step, Horizon: min(time.Duration(steps)*series.Step, learnedHorizon), Location: zone})
	for i, value := range series.Values {
		f.Observe(series.Time(i), value) // it ignores a gap
	}
	points := make([]forecastPoint, steps)
	for i := range points {
		distribution := f.Forecast(time.Duration(i+1) * series.Step)
		points[i] = forecastPoint{series.Time(len(series.Values) + i).In(zone), make(map[string]float64, len(quantiles))}
		floor := 0.0
		for _, q := range quantiles {
			floor = max(floor, distribution.Quantile(q.p))
			points[i].Quantiles[q.name] = floor
		}
	}
	return forecastResult{points}, nil
}

// forecastCaveats says where a forecast deserves less trust than usual.
func forecastCaveats(series history.Series, horizon time.Duration) (caveats []string) {
	const (
		fewSamples  = 30
		fewHorizons = 3
	)
	samples := len(slices.DeleteFunc(slices.Clone(series.Values), math.IsNaN))
	if span := time.Duration(len(series.Values)) * series.Step; samples < fewSamples || span < fewHorizons*horizon {
		caveats = append(caveats, fmt.Sprintf("A history of %s in %s is short for a forecast of %s, so the quantiles are rough.",
			display.Count(samples, "sample"), history.Span(span), history.Span(horizon)))
	}
	if horizon < series.Step {
		caveats = append(caveats, fmt.Sprintf("The horizon is less than a step, so the one point is %s ahead.", history.Span(series.Step)))
	}
	if series.Step > learnedStep {
		caveats = append(caveats, fmt.Sprintf("The forecaster is made for steps up to 1h, and sees little of a day's shape at %s.", history.Span(series.Step)))
	}
	if horizon > learnedHorizon {
		caveats = append(caveats, "Errors are measured up to a day ahead, so further on the quantiles may lie too close together.")
	}
	return caveats
}

func printForecast(out io.Writer, series history.Series, quantiles []namedQuantile, r forecastResult) {
	fmt.Fprintf(out, "Forecast of %s, from %s of history at a step of %s\n\n",
		series.Name, history.Span(time.Duration(len(series.Values))*series.Step), history.Span(series.Step))
	// Every value gets the decimals that show the first row's highest to four digits.
	format := "%.2f\t"
	if highest := r.Points[0].Quantiles[quantiles[len(quantiles)-1].name]; highest >= 1e-6 {
		format = fmt.Sprintf("%%.%df\t", max(3-int(math.Floor(math.Log10(highest))), 0))
	} else if highest > 0 {
		format = "%.3e\t"
	}

	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer w.Flush()
	fmt.Fprint(w, "Time\t")
	for _, q := range quantiles {
		fmt.Fprintf(w, "%.6g%%\t", 100*q.p)
	}
	for _, p := range r.Points {
		fmt.Fprintf(w, "\n%s\t", p.Time.Format("2006-01-02 15:04:05 MST"))
		for _, q := range quantiles {
			fmt.Fprintf(w, format, p.Quantiles[q.name])
		}
	}
	fmt.Fprintln(w)
}
