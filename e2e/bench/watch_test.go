package bench

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

// follow caches the objects of one kind and namespace, and calls changed with each event.
func follow[T client.Object](ctx context.Context, c client.WithWatch, namespace string, example T, list client.ObjectList, changed func(T)) (cache.Store, error) {
	options := func(raw metav1.ListOptions) *client.ListOptions {
		return &client.ListOptions{Namespace: namespace, Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}
	}
	notify := func(obj any) {
		if gone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
			obj = gone.Obj
		}
		changed(obj.(T))
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: example,
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
				page := list.DeepCopyObject().(client.ObjectList)
				return page, c.List(ctx, page, options(raw))
			},
			WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
				return c.Watch(ctx, list, options(raw))
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: notify, UpdateFunc: func(_, obj any) { notify(obj) }, DeleteFunc: notify},
	})
	go informer.RunWithContext(ctx)
	syncing, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if !cache.WaitForCacheSync(syncing.Done(), informer.HasSynced) {
		return nil, fmt.Errorf("list %T: %w", example, syncing.Err())
	}
	return store, nil
}

func followSandboxes(ctx context.Context, c client.WithWatch, namespace string, changed func(*agents.Sandbox)) (cache.Store, error) {
	return follow(ctx, c, namespace, &agents.Sandbox{}, &agents.SandboxList{}, changed)
}

// lookup returns the cached Sandbox, or nil.
func lookup(store cache.Store, key client.ObjectKey) *agents.Sandbox {
	obj, _, _ := store.GetByKey(key.String())
	sandbox, _ := obj.(*agents.Sandbox)
	return sandbox
}

type queue = workqueue.TypedRateLimitingInterface[client.ObjectKey]

func newQueue() queue {
	return workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[client.ObjectKey]())
}

// serve calls handle for each key, and retries on failure, until ctx ends.
func serve(ctx context.Context, keys queue, handle func(context.Context, client.ObjectKey) error) {
	context.AfterFunc(ctx, keys.ShutDown)
	workqueue.ParallelizeUntil(ctx, inFlight, inFlight, func(int) {
		for key, closed := keys.Get(); !closed; key, closed = keys.Get() {
			call, cancel := context.WithTimeout(ctx, time.Minute)
			if err := client.IgnoreNotFound(handle(call, key)); err != nil {
				keys.AddRateLimited(key)
			} else {
				keys.Forget(key)
			}
			cancel()
			keys.Done(key)
		}
	})
}

// standIn replaces a spoke's Sandbox controller. It writes one status for each generation, and creates no Pod.
func standIn(ctx context.Context, spoke client.WithWatch) error {
	keys := newQueue()
	store, err := followSandboxes(ctx, spoke, metav1.NamespaceAll, func(sandbox *agents.Sandbox) { keys.Add(client.ObjectKeyFromObject(sandbox)) })
	if err != nil {
		return err
	}
	go serve(ctx, keys, func(ctx context.Context, key client.ObjectKey) error {
		sandbox := lookup(store, key)
		if sandbox == nil || sandbox.Status.ObservedGeneration == sandbox.Generation {
			return nil
		}
		return spoke.Status().Patch(ctx, named(key), mergePatch(`{"status":{"observedGeneration":%d,"phase":"Running","sandboxIp":"192.0.2.1",
			"conditions":[{"type":"Ready","status":"True","reason":"PodReady","message":"","lastTransitionTime":%q}]}}`,
			sandbox.Generation, sandbox.CreationTimestamp.UTC().Format(time.RFC3339)))
	})
	return nil
}

func named(key client.ObjectKey) *agents.Sandbox {
	return &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
}
