package rollout

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
)

const (
	// maxReverts is how many changes in a row the seedlet undoes, each within revertWindow of the one before.
	maxReverts   = 3
	revertWindow = time.Minute
)

// CountRevert records that applying the part has undone someone else's change. applied is the resulting object.
func (p *Part) CountRevert(applied client.Object, now time.Time) {
	switch {
	case p.Changed() || p.Live == nil:
		p.Reverts = seedbed.Reverts{}
	case p.versionOf(applied) == p.versionOf(p.Live): // The change only added something, which applying keeps.
	case now.Sub(time.Unix(p.Reverts.UnixTime, 0)) > revertWindow:
		p.Reverts = seedbed.Reverts{Count: 1, UnixTime: now.Unix()}
	default:
		p.Reverts = seedbed.Reverts{Count: p.Reverts.Count + 1, UnixTime: now.Unix()}
	}
}

// yields reports whether the seedlet has stopped undoing changes to the live object, so as not to fight a controller on the spoke.
func (p *Part) yields() bool { return p.Reverts.Count >= maxReverts && p.Item != nil && !p.Changed() }

// yieldNotes names the objects to whose changes the seedlet yields.
func (parts Parts) yieldNotes() (notes []plan.Note) {
	for _, part := range parts {
		if part.yields() {
			notes = append(notes, plan.Note{Field: part.String(), Why: "something on the spoke keeps changing it, so the seedlet leaves it alone until it changes on the hub"})
		}
	}
	return notes
}

// Overwrite returns the live spec of an object with everything that the wanted spec sets. Both are decoded JSON, and live is modified.
//
// Fields and named list items that only the live spec has are kept. Unlike server-side apply, Overwrite matches list items by name,
// and replaces a port, a variable, a volume or a probe as a whole.
func Overwrite(live, wanted any) any {
	liveFields, isMap := live.(map[string]any)
	wantedFields, _ := wanted.(map[string]any)
	if !isMap || wantedFields == nil {
		return wanted
	}
	for key, value := range wantedFields {
		items, isList := value.([]any)
		liveItems, _ := liveFields[key].([]any)
		switch {
		case slices.Contains([]string{"template", "spec", "metadata", "labels", "annotations"}, key):
			value = Overwrite(liveFields[key], value)
		case isList:
			value = overwriteItems(liveItems, items, key == "containers" || key == "initContainers")
		}
		liveFields[key] = value
	}
	return liveFields
}

func overwriteItems(live, wanted []any, areContainers bool) []any {
	nameOf := func(item any) string {
		fields, _ := item.(map[string]any)
		name, _ := fields["name"].(string)
		return name
	}
	if slices.ContainsFunc(wanted, func(item any) bool { return nameOf(item) == "" }) {
		return wanted
	}
	result := slices.Clone(wanted)
	for _, item := range live {
		switch at := slices.IndexFunc(wanted, func(other any) bool { return nameOf(other) == nameOf(item) }); {
		case at >= 0 && areContainers:
			result[at] = Overwrite(item, wanted[at])
		case at < 0 && nameOf(item) != "":
			result = append(result, item)
		}
	}
	return result
}
