// Package daemon holds what the hub, the edge and the seedlet share as processes: flags, logging, leader election, and the health and
// metrics endpoints.
package daemon

import (
	"fmt"
	"os"
	"time"

	"github.com/go-logr/zapr"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
)

// When a leader dies, a standby takes over within leaseDuration plus about twice retryPeriod.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = time.Second
)

// Options holds the shared flags.
type Options struct {
	Namespace      string
	LeaderElect    bool
	LeaderID       string
	HealthAddress  string
	MetricsAddress string
	PprofAddress   string
	LogFormat      string
	Verbosity      int8
	// StopTimeout is how long the manager waits for its runnables to stop. Zero means its default.
	StopTimeout time.Duration
}

// AddFlags declares the shared flags of a process that elects a leader.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.AddProcessFlags(flags)
	flags.BoolVar(&o.LeaderElect, "leader-elect", true, "reconcile only while holding a Lease, so that further replicas can stand by")
	flags.StringVar(&o.LeaderID, "leader-elect-id", "",
		"this process's identity in the Lease, such as its Pod's name. No two processes may share one. A process that restarts with the same identity leads again at once (default: random)")
}

// AddProcessFlags declares the flags that every process has.
func (o *Options) AddProcessFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Namespace, "namespace", seedbed.SystemNamespace, "namespace in which Seedbed is installed in this cluster")
	flags.StringVar(&o.HealthAddress, "health-probe-bind-address", ":8081", `address on which to serve /healthz and /readyz, or "0" to turn them off`)
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8080", `address on which to serve /metrics, or "0" to turn it off`)
	flags.StringVar(&o.PprofAddress, "pprof-bind-address", "0", `address on which to serve /debug/pprof without authentication, or "0" to turn it off`)
	flags.StringVar(&o.LogFormat, "log-format", "json", `format of the log: "json" or "console"`)
	flags.Int8VarP(&o.Verbosity, "verbosity", "v", 0, "verbosity of the log. A higher number logs more")
}

// SetupLog sends the logs of controller-runtime and client-go to zap.
func (o *Options) SetupLog() error {
	config := zap.NewProductionConfig()
	config.Encoding = o.LogFormat
	config.Level = zap.NewAtomicLevelAt(zapcore.Level(-o.Verbosity))
	config.EncoderConfig.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	config.DisableStacktrace = true
	config.Sampling = nil // The sampler does not support levels below debug.
	logger, err := config.Build(zap.WrapCore(func(core zapcore.Core) zapcore.Core { return lazyCore{core} }))
	if err != nil {
		return fmt.Errorf("--log-format must be json or console: %w", err)
	}
	log.SetLogger(zapr.NewLogger(logger))
	klog.SetLogger(zapr.NewLogger(logger))
	return nil
}

// lazyCore encodes a logger's fields only when it logs. Every reconcile creates a logger, and few use it.
type lazyCore struct{ zapcore.Core }

func (c lazyCore) With(fields []zapcore.Field) zapcore.Core {
	return lazyCore{zapcore.NewLazyWith(c.Core, fields)}
}

// NewManager returns a manager that uses the named Lease for leader election.
func (o *Options) NewManager(config *rest.Config, lease string, cacheOptions cache.Options) (manager.Manager, error) {
	cacheOptions.DefaultTransform = cache.TransformStripManagedFields()
	options := manager.Options{
		Scheme:                 scheme.Scheme,
		Cache:                  cacheOptions,
		MapperProvider:         newMapper,
		HealthProbeBindAddress: o.HealthAddress,
		PprofBindAddress:       o.PprofAddress,
		Metrics:                metricsserver.Options{BindAddress: o.MetricsAddress},

		LeaderElection:                o.LeaderElect,
		LeaderElectionID:              lease,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 new(leaseDuration),
		RenewDeadline:                 new(renewDeadline),
		RetryPeriod:                   new(retryPeriod),
	}
	if o.StopTimeout > 0 {
		options.GracefulShutdownTimeout = &o.StopTimeout
	}
	var err error
	if options.LeaderElectionResourceLockInterface, err = o.lock(config, lease); err != nil {
		return nil, err
	}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return nil, err
	}
	return mgr, mgr.AddReadyzCheck("cache", cacheSynced(mgr.GetCache()))
}

func (o *Options) lock(config *rest.Config, lease string) (resourcelock.Interface, error) {
	id := o.LeaderID
	if id == "" {
		host, err := os.Hostname()
		if err != nil {
			return nil, err
		}
		id = host + "_" + string(uuid.NewUUID())
	}
	return resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, o.Namespace, lease,
		resourcelock.ResourceLockConfig{Identity: id}, config, renewDeadline)
}
