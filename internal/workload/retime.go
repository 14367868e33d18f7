package workload

import (
	"encoding/json"
	"time"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Retimed returns the copy with the timers of its original, or nil if that changes nothing. It is
// for while the rest of a change is held back: a timer must not fire at a time that its owner has moved.
// Likewise, one that has been claimed must not pass for a spare.
func Retimed(kind Kind, observed, original Workload, now time.Time) Workload {
	wanted, note := Clone(kind, observed), noteOn(observed)
	mortal, ok := wanted.(Mortal)
	if !ok || note.Parts == nil {
		return nil
	}
	var changed []string
	for part, hash := range original.Parts() {
		if note.Parts[part] != hash {
			changed = append(changed, part)
		}
	}
	mortal.TakeTimers(original, changed, now)

	before, moved := observed.Parts(), false
	for part, hash := range wanted.Parts() {
		if hash != before[part] {
			note.Parts[part], moved = hash, true
		}
	}
	if notes := wanted.Object().GetAnnotations(); notes[seedbed.SpareAnnotation] != "" && !Spare(original.Object()) {
		delete(notes, seedbed.SpareAnnotation)
		moved = true
	}
	if !moved {
		return nil
	}
	b, _ := binding.Of(original.Object())
	note.Timers = Sequence(original, b)
	encoded, _ := json.Marshal(note) // strings always encode
	wanted.Object().GetAnnotations()[seedbed.DeliveryAnnotation] = string(encoded)
	return wanted
}
