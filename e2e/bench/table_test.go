package bench

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// table gathers each figure's value in each round.
type table struct{ rows []*row }

type row struct {
	name   string
	values []float64
	// base is the row that this one is compared with, or nil.
	base *row
}

func (t *table) row(name string) *row {
	if i := slices.IndexFunc(t.rows, func(r *row) bool { return r.name == name }); i >= 0 {
		return t.rows[i]
	}
	t.rows = append(t.rows, &row{name: name})
	return t.rows[len(t.rows)-1]
}

func (t *table) record(name string, value float64) *row {
	r := t.row(name)
	r.values = append(r.values, value)
	return r
}

// compare records a figure of one way of doing something, beside the same figure of the base way.
func (t *table) compare(way, base, figure string, value float64) {
	if r := t.record(way+": "+figure, value); way != base {
		r.base = t.row(base + ": " + figure)
	}
}

func (t *table) print(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, "\nFIGURE\tMEDIAN\tRANGE\tRATIO\tROUNDS")
	for _, r := range t.rows {
		ratio := ""
		if r.base != nil {
			ratio = fmt.Sprintf("%.2f× %s", percentile(r.values, 50)/percentile(r.base.values, 50), r.base.name)
		}
		_, _ = fmt.Fprintf(w, "%s\t%.2f\t%.2f–%.2f\t%s\t%.1f\n", r.name, percentile(r.values, 50), slices.Min(r.values), slices.Max(r.values), ratio, r.values)
	}
	_ = w.Flush()
}

// percentile uses the nearest-rank method.
func percentile(values []float64, p int) float64 {
	return slices.Sorted(slices.Values(values))[(p*len(values)+99)/100-1]
}
