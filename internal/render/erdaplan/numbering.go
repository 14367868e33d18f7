package erdaplan

import (
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seedbed-dev/seedbed/internal/digest"
)

// maxVolumeNumber limits the search for an existing PVC's number. The number cannot be parsed from the volume's name, because
// the name may have been shortened.
const maxVolumeNumber = 1000

func volumeName(u *unit, number int) string {
	return digest.Shorten(fmt.Sprintf("volume-%s-%d", u.name, number), validation.DNS1123LabelMaxLength)
}

// numberVolumes returns, for each of the unit's volumes, the number in the names of the volume and its PVC. A mount path that
// already has a PVC keeps that PVC's number, so that editing the list never moves data to another path. Any other volume gets
// its index in the list or, if that number is taken, the next free number.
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
		delete(byPath, path.Clean(volume.TargetPath)) // "/data" and "/data/" must not get the same number.
		if !exists {
			next = max(next, i)
			for taken.Has(next) {
				next++
			}
			number = next
			taken.Insert(number)
		}
		numbers[i] = number
	}
	return numbers
}
