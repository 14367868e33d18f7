package wire

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	kjson "sigs.k8s.io/json"
)

var (
	// quantityPath matches where a Pod, a claim or an application has quantities.
	quantityPath = regexp.MustCompile(`(\.resources\.(requests|limits)\..+|\.spec\.overhead\..+|\.emptyDir\.sizeLimit|\.resourceFieldRef\.divisor|\.(volumes|storage)\[\d+\]\.size)$`)
	// hugeExponent matches what would take ParseQuantity minutes.
	hugeExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)
)

// CheckQuantities names the first bad quantity in JSON, which the typed decoder would not.
func CheckQuantities(path string, data []byte) error {
	var untyped any
	_ = kjson.UnmarshalCaseSensitivePreserveInts(data, &untyped) // the typed decoder reports bad JSON
	return checkQuantities(path, untyped)
}

func checkQuantities(path string, value any) error {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key == "metadata" {
				continue
			}
			if err := checkQuantities(path+"."+key, value[key]); err != nil {
				return err
			}
		}
	case []any:
		for i, item := range value {
			if err := checkQuantities(fmt.Sprintf("%s[%d]", path, i), item); err != nil {
				return err
			}
		}
	case string:
		if quantityPath.MatchString(path) && !isQuantity(value) {
			return fmt.Errorf("%s: %.64q is no quantity such as 500m or 2Gi", path, value)
		}
	}
	return nil
}

func isQuantity(s string) bool {
	if len(s) > 64 || hugeExponent.MatchString(s) {
		return false
	}
	_, err := resource.ParseQuantity(strings.TrimSpace(s))
	return err == nil
}
