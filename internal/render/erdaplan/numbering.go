package erdaplan

import (
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seedbed-dev/seedbed/internal/digest"
)

// maxVolumeNumber bounds the search for a claim's number, which a shortened name does not show.
const maxVolumeNumber = 1000

func volumeName(u *unit, number int) string {
	return digest.Shorten(fmt.Sprintf("volume-%s-%d", u.name, number), validation.DNS1123LabelMaxLength)
}

// numberVolumes returns the number in the names of each of the unit's volumes and their claims. A path that
// has a claim keeps that claim's number. Any other gets its place in the list or, if that is taken, the next free number.
func (r *renderer) numberVolumes(u *unit) []int {
	numbers, taken := make([]int, len(u.Storage.Volumes)), sets.New[int]()
	if len(numbers) == 0 {
		return nil
	}
	byPath := map[string]int{}
	for number := 0; number < maxVolumeNumber && len(taken) < len(r.existing); number++ {
		if mounted, exists := r.existing[volumeName(u, number)]; exists {
			byPath[path.Clean(mounted)] = number
			taken.Insert(number)
		}
	}
	next := 0
	for i, volume := range u.Storage.Volumes {
		number, exists := byPath[path.Clean(volume.TargetPath)]
		delete(byPath, path.Clean(volume.TargetPath)) // "/data" and "/data/" must not get one name
		if !exists {
			for next = max(next, i); taken.Has(next); {
				next++
			}
			number = next
			taken.Insert(number)
		}
		numbers[i] = number
	}
	return numbers
}
