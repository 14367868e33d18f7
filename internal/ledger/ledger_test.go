package ledger

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/scheduler"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// The model is each workload's Seed, and whether that is a reservation or a finished binding.
func TestTheLedgerAgreesWithAModel(t *testing.T) {
	type record struct {
		seed               string
		reserved, finished bool
	}
	names, seeds := rapid.SampledFrom([]string{"a", "b", "c", "d"}), rapid.SampledFrom([]string{"east", "west"})
	rapid.Check(t, func(t *rapid.T) {
		l, model := New(), map[string]record{}
		t.Repeat(map[string]func(*rapid.T){
			"reserve": func(t *rapid.T) {
				name, seed := names.Draw(t, "name"), seeds.Draw(t, "seed")
				l.Reserve(types.UID(name), func(scheduler.Load) scheduler.Decision {
					return scheduler.Decision{Slot: scheduler.Slot{Seed: seed, Datacenter: "default"}}
				})
				if old, known := model[name]; !known || old.reserved {
					model[name] = record{seed: seed, reserved: true}
				}
			},
			"cancel": func(t *rapid.T) {
				name := names.Draw(t, "name")
				if l.Cancel(types.UID(name)); model[name].reserved {
					delete(model, name)
				}
			},
			"see unbound": func(t *rapid.T) {
				name := names.Draw(t, "name")
				if l.Observe(workload.Sandboxes.Wrap(sandboxtest.New(name)), false); !model[name].reserved {
					delete(model, name)
				}
			},
			"see bound": func(t *rapid.T) {
				sandbox, next := sandboxtest.New(names.Draw(t, "name")), record{seed: seeds.Draw(t, "seed"), finished: rapid.Bool().Draw(t, "finished")}
				if binding.New(next.seed, "default").Bind(sandbox); next.finished {
					sandbox.Status.Phase = agents.SandboxFailed
				}
				l.Observe(workload.Sandboxes.Wrap(sandbox), false)
				model[sandbox.Name] = next
			},
			"see gone": func(t *rapid.T) {
				name := names.Draw(t, "name")
				l.Observe(workload.Sandboxes.Wrap(sandboxtest.New(name)), true)
				delete(model, name)
			},
			"": func(t *rapid.T) {
				bound, load := 0, 0
				for _, r := range model {
					if r.seed == "east" {
						if bound++; !r.finished {
							load++
						}
					}
				}
				if l.Bound("east") != bound || l.load.Seed("east") != load {
					t.Fatalf("bound %d and load %d, want %d and %d", l.Bound("east"), l.load.Seed("east"), bound, load)
				}
			},
		})
	})
}
