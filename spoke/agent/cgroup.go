//go:build linux

package agent

import (
	"errors"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// usage is what a cgroup has used, and may use. A limit that is not set has the largest value of its type.
type usage struct {
	cpu time.Duration
	// cpuLimit is in cores.
	cpuLimit                   float64
	memory, cache, memoryLimit int64
}

// readUsage reads a cgroup of version 2, or else of version 1.
func readUsage(cgroup fs.FS) (usage, error) {
	files := cgroupFiles{cgroup}
	u := usage{
		cpu: time.Duration(files.value("cpu.stat", "usage_usec")) * time.Microsecond, cpuLimit: cores(files.number("cpu.max", 0), files.number("cpu.max", 1)),
		memory: files.number("memory.current", 0), cache: files.value("memory.stat", "file"), memoryLimit: files.number("memory.max", 0),
	}
	if u.memory < 0 {
		u = usage{
			cpu:      time.Duration(files.number("cpuacct/cpuacct.usage", 0)),
			cpuLimit: cores(files.number("cpu/cpu.cfs_quota_us", 0), files.number("cpu/cpu.cfs_period_us", 0)),
			memory:   files.number("memory/memory.usage_in_bytes", 0), cache: files.value("memory/memory.stat", "total_cache"),
			memoryLimit: files.number("memory/memory.limit_in_bytes", 0),
		}
	}
	if u.memory < 0 || u.cpu < 0 {
		return usage{}, errors.New("it reports no use of memory or CPU")
	}
	if u.cache = max(0, u.cache); u.memoryLimit < 0 {
		u.memoryLimit = math.MaxInt64
	}
	return u, nil
}

func cores(quota, period int64) float64 {
	if quota <= 0 || period <= 0 {
		return math.MaxFloat64
	}
	return float64(quota) / float64(period)
}

// cgroupFiles reads numbers. Its methods return -1 for one that is missing, or that stands for no limit.
type cgroupFiles struct{ fs.FS }

func (c cgroupFiles) words(file string) []string {
	data, _ := fs.ReadFile(c.FS, file)
	return strings.Fields(string(data))
}

// number returns the word of a file that has the given index.
func (c cgroupFiles) number(file string, index int) int64 { return numberAt(c.words(file), index) }

// value returns the word that follows a key.
func (c cgroupFiles) value(file, key string) int64 {
	words := c.words(file)
	if i := slices.Index(words, key); i >= 0 {
		return numberAt(words, i+1)
	}
	return -1
}

func numberAt(words []string, index int) int64 {
	if index < len(words) {
		if n, err := strconv.ParseInt(words[index], 10, 64); err == nil {
			return n
		}
	}
	return -1
}
