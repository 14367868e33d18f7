package limiter

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestEachKeyHasItsOwnLimit(t *testing.T) {
	g, counter := NewWithT(t), &Counter[string]{}
	free := func(key string) bool { _, free := counter.Acquire(key, 2); return free }
	release, _ := counter.Acquire("a", 2)
	g.Expect([]bool{free("a"), free("a"), free("b")}).To(Equal([]bool{true, false, true}))
	release()
	g.Expect([]bool{free("a"), free("a")}).To(Equal([]bool{true, false}))
}
