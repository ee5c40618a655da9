package policy

const (
	day = 24 * 60 * 60
	// budgetWindow is the span over which the error budget is reported and steered.
	budgetWindow = 7 * day
)

// budget keeps the account of late and failed requests.
type budget struct {
	// Requests, Bad and Span are sums that fade over budgetWindow.
	Requests, Bad, Span float64
	// Debt is the number of late requests beyond the aim, and negative for savings.
	// It leaves out those that more replicas would not have saved.
	Debt float64
	// Burn is the share of bad requests in the last few hundred intervals.
	Burn float64
	// Episode counts the bad requests of about the last episodeSpan. Worst is its peak, and fades as Bad does.
	Episode, Worst float64
}

const (
	// The share of the budget that is spent on purpose lies between these.
	leastAim, mostAim = 0.5, 0.89
	// Debt is worked off, and savings are spent, over this time.
	repayment = 1.2 * day
	// Savings and debt are capped at what the SLO allows in these times, so that neither
	// a calm month nor one bad hour sets the margin of the week after it.
	mostSavings = 0.3 * day
	mostDebt    = 3 * day
	// leastGoal is the share of the allowance that may be used however deep the debt.
	leastGoal = 0.25

	// A price is the share by which cost may rise to save one whole error budget. The most
	// that is paid goes from usualPrice to urgentPrice as a week's budget runs out.
	usualPrice, urgentPrice = 0.7, 2.8
)

func (b *budget) spend(s *step, cfg *Config, curable bool) {
	late, measured := s.lateShare(cfg)
	if !measured {
		if cfg.Shadow {
			return
		}
		late = s.predicted
	}
	requests, bad := s.load*s.elapsed, min(1, late+s.Errors.Value)
	keep := 1 - s.elapsed/(s.elapsed+budgetWindow)
	b.Requests = keep*b.Requests + requests
	b.Bad = keep*b.Bad + bad*requests
	b.Span = keep*b.Span + s.elapsed
	b.Episode = b.Episode*(1-s.elapsed/(s.elapsed+episodeSpan)) + bad*requests
	b.Worst = max(b.Episode, keep*b.Worst)
	const burnGain = 1.0 / 240
	b.Burn += burnGain * (bad - b.Burn)

	// In shadow mode the lateness is another autoscaler's, and at the maximum no margin would have helped.
	if curable && !cfg.Shadow && s.ready < float64(cfg.Max) {
		rate := b.allowedRate(cfg)
		b.Debt = clamp(b.Debt+(bad-b.aim(cfg)*cfg.allowance())*requests, -mostSavings*rate, mostDebt*rate)
	}
}

// allowedRate is the number of requests a second that may be late.
func (b *budget) allowedRate(cfg *Config) float64 { return cfg.allowance() * b.Requests / b.Span }

// weeks returns a number of requests as a share of a whole week's budget.
func (b *budget) weeks(requests float64, cfg *Config) float64 {
	if b.Requests < 1 {
		return 0
	}
	return requests / (b.allowedRate(cfg) * budgetWindow)
}

// aim is the share of the budget that is spent on purpose. Lateness that comes in
// lumps cannot be steered finely, so it leaves room for half of the worst episode.
func (b *budget) aim(cfg *Config) float64 { return max(mostAim-b.weeks(b.Worst, cfg)/2, leastAim) }

// price is the most that is paid for fewer late requests.
func (b *budget) price(cfg *Config) float64 {
	if b.Debt <= 0 { // more replicas would not have helped, or it is over
		return usualPrice
	}
	const nearlySpent = 0.85
	spent := b.weeks(b.Bad, cfg) / nearlySpent
	return clamp(usualPrice*spent*spent*spent, usualPrice, urgentPrice)
}

// goal is the share of requests that may be late from now on.
func (b *budget) goal(cfg *Config) float64 {
	if b.Requests < 1 {
		return mostAim * cfg.allowance()
	}
	return cfg.allowance() * max(b.aim(cfg)-b.Debt/(repayment*b.allowedRate(cfg)), leastGoal)
}

// pressure rises from 0 to 1 as debt lowers the goal by a fifth, or as recent
// lateness goes from the allowance to twice that.
func (b *budget) pressure(cfg *Config) float64 {
	return clamp(max(5*(1-b.goal(cfg)/(b.aim(cfg)*cfg.allowance())), b.Burn/cfg.allowance()-1), 0, 1)
}

func (b *budget) left(cfg *Config) Reading {
	if b.Requests < 1 {
		return Reading{}
	}
	return Known(1 - b.Bad/(b.Requests*cfg.allowance()))
}

// burning says that recent lateness would use a week's budget in under a day.
func (b *budget) burning(cfg *Config) bool { return b.Burn > 10*cfg.allowance() }
