package fencing

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	testingclock "k8s.io/utils/clock/testing"
	"pgregory.net/rapid"
)

func TestALeaseIsNeverNewerThanTheHubsLastRenewal(t *testing.T) {
	granted := 0
	rapid.Check(t, func(t *rapid.T) {
		g, clock := NewWithT(t), testingclock.NewFakeClock(time.Unix(1e9, 0))
		keeper, published, inFlight, superseded := &Server{Clock: clock}, []string{""}, []string{""}, false
		var lastVouched time.Time
		t.Repeat(map[string]func(*rapid.T){
			"time passes":      func(t *rapid.T) { clock.Step(time.Duration(rapid.IntRange(0, 9).Draw(t, "s")) * time.Second) },
			"seedlet restarts": func(*rapid.T) { keeper = &Server{Clock: clock} },
			"hub gives it up":  func(t *rapid.T) { superseded = superseded || rapid.IntRange(0, 4).Draw(t, "really") == 4 },
			"seedlet beats": func(*rapid.T) {
				word, _ := keeper.Challenge()
				published = slices.Insert(published, 0, word)
			},
			"hub answers, late": func(t *rapid.T) {
				answer := Answer{Challenge: rapid.SampledFrom(published).Draw(t, "challenge"), Denied: []string{"it"}}
				if !superseded {
					answer.Denied, lastVouched = nil, clock.Now()
				}
				inFlight = slices.Insert(inFlight, 0, answer.String())
			},
			"an answer lands, in any order": func(t *rapid.T) { keeper.ReadAnswer(rapid.SampledFrom(inFlight).Draw(t, "answer")) },
			"": func(*rapid.T) {
				if age, renewed := keeper.Age("it"); renewed {
					granted++
					g.Expect(clock.Now().Add(-age)).To(BeTemporally("<=", lastVouched))
				}
			},
		})
	})
	NewWithT(t).Expect(granted).To(BeNumerically(">", 0))
}

func FuzzTake(f *testing.F) {
	for _, annotation := range []string{"", "null", `{"challenge":""}`, Answer{Challenge: "old", Denied: []string{"other"}}.String()} {
		f.Add(annotation)
	}
	f.Fuzz(func(t *testing.T, annotation string) {
		keeper := &Server{Clock: testingclock.NewFakeClock(time.Unix(1e9, 0))}
		keeper.Age("it")
		keeper.Challenge()
		keeper.ReadAnswer(annotation)
		_, renewed := keeper.Age("it")
		NewWithT(t).Expect(renewed).To(BeFalse(), "only an answer to the keeper's random challenge gives a lease")
	})
}
