package workload

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestCheckKeys(t *testing.T) {
	type entries = map[string]string
	for name, test := range map[string]struct {
		labels, annotations entries
		want                string
	}{
		"valid keys":                    {labels: entries{"seedbed.dev/seed": "a"}, annotations: entries{"seedbed.dev/egress": "none", "seedbed.dev/binding": "{}"}},
		"keys of others":                {labels: entries{"egress": "none"}, annotations: entries{"devfleet.seedbed.dev/exit-code": "0", "example.com/egres": ""}},
		"a misspelt annotation":         {annotations: entries{"seedbed.dev/seed-selctor": "region=eu"}, want: "metadata.annotations[seedbed.dev/seed-selctor]: Forbidden: Seedbed has no such annotation"},
		"capital letters in the prefix": {annotations: entries{"Seedbed.dev/egress": "none"}, want: "metadata.annotations[Seedbed.dev/egress]"},
		"an annotation of a namespace":  {annotations: entries{"seedbed.dev/allow-egress": "10.0.0.0/8"}, want: "use one of seedbed.dev/closed, seedbed.dev/egress"},
		"an annotation as a label":      {labels: entries{"seedbed.dev/idle-timeout": "5m"}, want: "metadata.labels[seedbed.dev/idle-timeout]: Forbidden: this key has an effect only as an annotation"},
		"an unknown label":              {labels: entries{"seedbed.dev/team": "a"}, want: "metadata.labels[seedbed.dev/team]: Forbidden: Seedbed has no such label"},
		"several mistakes":              {annotations: entries{"seedbed.dev/c": "", "seedbed.dev/a": "", "seedbed.dev/b": ""}, want: "metadata.annotations[seedbed.dev/a]"},
	} {
		t.Run(name, func(t *testing.T) {
			errs := CheckKeys(&metav1.ObjectMeta{Labels: test.labels, Annotations: test.annotations}, field.NewPath("metadata"))
			if g := NewWithT(t); test.want == "" {
				g.Expect(errs).To(BeEmpty())
			} else {
				g.Expect(errs).To(ConsistOf(MatchError(ContainSubstring(test.want))))
			}
		})
	}
}
