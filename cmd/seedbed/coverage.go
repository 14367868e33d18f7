//go:build cover

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/coverage"
	"time"
)

// Go writes coverage counters when a process exits, but the end-to-end specs stop most processes with SIGKILL.
// So the build for "make cover" also writes them twice a second, and keeps only the latest file.
func init() {
	dir := os.Getenv("GOCOVERDIR")
	go func() {
		for range time.Tick(500 * time.Millisecond) {
			earlier, _ := filepath.Glob(filepath.Join(dir, fmt.Sprintf("covcounters.*.%d.*", os.Getpid())))
			if coverage.WriteCountersDir(dir) != nil {
				continue
			}
			for _, path := range earlier {
				_ = os.Remove(path)
			}
		}
	}()
}
