package reference

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Version identifies one state of an object on the hub. It is no digest of the
// data, which would let a reader of a spoke's annotations test guesses at a password.
func Version(obj client.Object) string {
	return string(obj.GetUID()) + "/" + obj.GetResourceVersion()
}

// Later reports whether one Version is of a later state of the same object than the other.
func Later(one, other string) bool {
	oneUID, oneVersion, _ := strings.Cut(one, "/")
	otherUID, otherVersion, _ := strings.Cut(other, "/")
	order, err := resourceversion.CompareResourceVersion(oneVersion, otherVersion)
	return oneUID == otherUID && err == nil && order > 0
}
