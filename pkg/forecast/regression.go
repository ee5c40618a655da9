package forecast

// A regression is a streaming ridge regression, as a view of arrays that its owner
// holds. It keeps the normal equations and improves their solution by one
// Gauss-Seidel sweep a sample, which cannot wind up when an input stays flat.
type regression struct {
	gram    []float32 // the lower triangle, row by row
	moments []float32
	weights []float32
}

// shrinkage is added to the diagonal as a share of it. It keeps inputs that are
// nearly copies of each other from taking large and opposite weights.
const shrinkage = 1e-3

func dot(weights, x []float32) float64 {
	var sum float32
	for i, w := range weights {
		sum += w * x[i]
	}
	return float64(sum)
}

// learn adds the sample (x, y) with a weight, after fading the old ones to keep of
// theirs. ridge is the weight of the belief that every coefficient is 0.
func (r regression) learn(x []float32, y, weight, keep, ridge float32) {
	var pull [inputCount]float32 // the part of gram × weights above the diagonal
	row := r.gram
	for i, xi := range x {
		weighted, wi := weight*xi, r.weights[i]
		for j, xj := range x[:i] {
			row[j] = keep*row[j] + weighted*xj
			pull[j] += row[j] * wi
		}
		row[i] = keep*row[i] + weighted*xi
		r.moments[i] = keep*r.moments[i] + weighted*y
		row = row[i+1:]
	}
	row = r.gram
	for i := range x {
		rest := r.moments[i] - pull[i] - float32(dot(r.weights[:i], row))
		r.weights[i] = rest / (row[i]*(1+shrinkage) + ridge)
		row = row[i+1:]
	}
}
