//go:build linux

package agent

import (
	"errors"
	"io/fs"
	"math"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

const (
	sampleInterval = 5 * time.Second
	// keptSamples covers the last hour.
	keptSamples = int(time.Hour / sampleInterval)
)

// sampler records what the agent's container uses.
type sampler struct {
	// cgroup is the container's own directory of the cgroup file system.
	cgroup  fs.FS
	started sync.Once

	mu      sync.Mutex
	samples []agentapi.Metric
	// lastTime and lastCPU are when the last sample was taken, and how much CPU time the container had used by then.
	lastTime time.Time
	lastCPU  time.Duration
}

// start starts sampling. It is called with the first Init, so that a member of a pool does no work while it waits.
func (s *sampler) start() {
	s.started.Do(func() {
		go func() {
			for ticks := time.Tick(sampleInterval); ; <-ticks {
				_ = s.sample(time.Now()) // serve reports the error.
			}
		}()
	})
}

func (s *sampler) serve(w http.ResponseWriter, req *http.Request) {
	if err := s.sample(time.Now()); err != nil {
		agentapi.Refuse(w, req, http.StatusInternalServerError, "the container's cgroup cannot be read: "+err.Error())
		return
	}
	s.mu.Lock()
	samples := slices.Clone(s.samples)
	s.mu.Unlock()
	agentapi.WriteJSON(w, http.StatusOK, samples)
}

// sample adds a sample, unless the last one is less than a second old.
func (s *sampler) sample(now time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.lastTime) < time.Second {
		return nil
	}
	used, err := readUsage(s.cgroup)
	var machine unix.Sysinfo_t
	var disk unix.Statfs_t
	if err := errors.Join(err, unix.Sysinfo(&machine), unix.Statfs("/", &disk)); err != nil {
		return err
	}
	// Without a limit, the container can use the whole node.
	cores, memory := min(used.cpuLimit, float64(runtime.NumCPU())), min(used.memoryLimit, int64(machine.Totalram)*int64(machine.Unit))
	metric := agentapi.Metric{
		Timestamp: now.UTC(), TimestampUnix: now.Unix(), CPUCount: int64(math.Ceil(cores)),
		MemUsed: max(0, used.memory-used.cache), MemTotal: memory, MemCache: used.cache,
		DiskUsed: int64((disk.Blocks - disk.Bfree) * uint64(disk.Bsize)), DiskTotal: int64(disk.Blocks * uint64(disk.Bsize)),
	}
	if !s.lastTime.IsZero() {
		metric.CPUUsedPct = math.Round(min(1, (used.cpu-s.lastCPU).Seconds()/now.Sub(s.lastTime).Seconds()/cores)*1e4) / 100
	}
	s.samples = append(s.samples[max(0, len(s.samples)+1-keptSamples):], metric)
	s.lastTime, s.lastCPU = now, used.cpu
	return nil
}
