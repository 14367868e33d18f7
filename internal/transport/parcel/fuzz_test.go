package parcel

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

// FuzzReadReceipt checks that a receipt from a spoke is either dropped or can be encoded again.
func FuzzReadReceipt(f *testing.F) {
	f.Add(`{"order":"a","done":true,"copy":{},"seedlet":{"status":{"lastHeartbeatTime":"2030-01-01T00:00:00Z"}},"inventory":[{"kind":"Sandbox"}]}`)
	f.Fuzz(func(t *testing.T, encoded string) {
		receipt := ReadReceipt(encoded)
		again, err := json.Marshal(receipt)
		NewWithT(t).Expect(ReadReceipt(string(again)), err).To(HaveField("Order", receipt.Order))
	})
}
