// Package simulator simulates a cluster's nodes, scheduler, kubelets, wardens, agents and storage. Pods and PVCs go through the same
// states in the API as on a real cluster, but no container runs and no data is stored.
package simulator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/seedbed-dev/seedbed/internal/reconciler"
)

const (
	nodeCount   = 2
	workers     = 8
	provisioner = "devfleet.seedbed.dev/simulated"
	loopback    = "127.0.0.1"
	callTimeout = 10 * time.Second
)

// storageClasses lists the default StorageClass, followed by the class that OpenKruise's sample Sandbox uses.
var storageClasses = []string{"standard", "alicloud-disk-ssd"}

type simulator struct {
	client kubernetes.Interface
	pods   corelisters.PodLister
	nodes  corelisters.NodeLister
	queue  workqueue.TypedRateLimitingInterface[cache.ObjectName]
	// started counts the Pods that have started, to give each its own address.
	started atomic.Uint32
	// scheduled counts the choices of a node, so that the nodes are chosen in turn.
	scheduled atomic.Uint32
	// leased holds the UIDs of the Fenced Pods that have a valid fencing lease.
	leased atomic.Pointer[sets.Set[types.UID]]
}

// Ports are the loopback ports that serve as the warden and as the agent of every Pod. The seedlet must be told them.
type Ports struct{ Warden, Agent int }

// Start creates the nodes and StorageClasses, and runs the simulation until stop is called.
func Start(ctx context.Context, cluster string, config *rest.Config) (ports Ports, stop func() error, err error) {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return ports, nil, err
	}
	kubelets := startKubeletAPI(client)
	defer func() {
		if err != nil {
			kubelets.Close()
		}
	}()
	if err := createNodesAndStorageClasses(ctx, client, cluster, kubelets.Listener.Addr().(*net.TCPAddr)); err != nil {
		return ports, nil, fmt.Errorf("create simulated nodes and storage: %w", err)
	}

	factory := informers.NewSharedInformerFactory(client, 0)
	pods := factory.Core().V1().Pods()
	s := &simulator{
		client: client, pods: pods.Lister(), nodes: factory.Core().V1().Nodes().Lister(),
		queue: newQueue(),
	}
	enqueue := func(pod any) { s.queue.Add(cache.MetaObjectToName(pod.(*corev1.Pod))) }
	if _, err := pods.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: enqueue, UpdateFunc: func(_, pod any) { enqueue(pod) },
	}); err != nil {
		return ports, nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback+":0")
	if err != nil {
		return ports, nil, err
	}
	agentPort, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback+":0")
	if err != nil {
		return ports, nil, errors.Join(err, listener.Close())
	}
	agentServer := &http.Server{Handler: http.HandlerFunc(serveAgent), ReadHeaderTimeout: callTimeout}
	wardens := &http.Server{Handler: http.HandlerFunc(s.serveWardenReport), ReadHeaderTimeout: callTimeout}

	runCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	factory.Start(runCtx.Done())
	factory.WaitForCacheSync(ctx.Done())
	var running sync.WaitGroup
	for range workers {
		running.Go(func() { s.runWorker(runCtx) })
	}
	running.Go(func() { s.pollLeases(runCtx) })
	running.Go(func() { _ = wardens.Serve(listener) }) // Serve returns when the server is closed.
	running.Go(func() { _ = agentServer.Serve(agentListener{agentPort}) })
	return Ports{Warden: listener.Addr().(*net.TCPAddr).Port, Agent: agentPort.Addr().(*net.TCPAddr).Port}, func() error {
		cancel()
		kubelets.CloseClientConnections()
		kubelets.Close()
		err := errors.Join(wardens.Close(), agentServer.Close())
		s.queue.ShutDown()
		running.Wait()
		factory.Shutdown()
		return err
	}, nil
}

func (s *simulator) runWorker(ctx context.Context) {
	for {
		name, shutdown := s.queue.Get()
		if shutdown {
			return
		}
		callCtx, cancel := context.WithTimeout(ctx, callTimeout)
		if pod, err := s.pods.Pods(name.Namespace).Get(name.Name); err == nil && s.syncPod(callCtx, pod.DeepCopy()) != nil {
			s.queue.AddRateLimited(name)
		} else {
			s.queue.Forget(name)
		}
		cancel()
		s.queue.Done(name)
	}
}

func nodeName(cluster string, index int) string {
	return fmt.Sprintf("%s-simulated-%d", cluster, index+1)
}

func createNodesAndStorageClasses(ctx context.Context, client kubernetes.Interface, cluster string, kubelet *net.TCPAddr) error {
	var errs []error
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("32"), corev1.ResourceMemory: resource.MustParse("128Gi"), corev1.ResourcePods: resource.MustParse("250"),
	}
	for i := range nodeCount {
		name := nodeName(cluster, i)
		_, err := client.CoreV1().Nodes().Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
			Status: corev1.NodeStatus{
				Capacity: capacity, Allocatable: capacity,
				Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: kubelet.IP.String()}},
				DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubelet.Port)}},
				Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated"}},
			},
		}, metav1.CreateOptions{})
		errs = append(errs, err)
	}
	for i, name := range storageClasses {
		class := &storagev1.StorageClass{
			ObjectMeta:  metav1.ObjectMeta{Name: name, Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": strconv.FormatBool(i == 0)}},
			Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		}
		_, err := client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// newQueue returns the work queue of Pods, which serves the namespaces in turn. A few workers simulate the kubelets of all
// nodes, and real kubelets do not make one tenant's Pods wait until another tenant's have started.
func newQueue() workqueue.TypedRateLimitingInterface[cache.ObjectName] {
	pods := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[cache.ObjectName]{
		Queue: reconciler.InTurns(func(pod cache.ObjectName) string { return pod.Namespace }),
	})
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, time.Second),
		workqueue.TypedRateLimitingQueueConfig[cache.ObjectName]{
			DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[cache.ObjectName]{Queue: pods}),
		})
}
