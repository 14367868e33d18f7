package reconciler

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func requestIn(namespace string, name any) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: fmt.Sprint(name)}}
}

func newQueue(t *testing.T) Queue {
	options := Options(1)
	queue := options.NewQueue("", options.RateLimiter)
	t.Cleanup(queue.ShutDown)
	return queue
}

func take(queue Queue, n int) (taken []string) {
	for range n {
		req, _ := queue.Get()
		queue.Done(req)
		taken = append(taken, req.String())
	}
	return taken
}

func TestNamespacesTakeTurnsInAQueue(t *testing.T) {
	queue := newQueue(t)
	for i := range 2000 {
		queue.Add(requestIn("bulk", i))
	}
	queue.Add(requestIn("single", "a"))
	queue.Add(requestIn("single", "b"))
	queue.Add(requestIn("single", "a"))
	NewWithT(t).Expect(take(queue, 6)).To(HaveExactElements("bulk/0", "single/a", "bulk/1", "single/b", "bulk/2", "bulk/3"))
}

func TestOneNamespaceCannotHoldEveryWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, queue, started, finish := NewWithT(t), newQueue(t), make(chan string, 100), make(chan struct{})
		defer close(finish)
		for range 16 {
			go func() {
				for req, shutdown := queue.Get(); !shutdown; req, shutdown = queue.Get() {
					started <- req.Namespace
					<-finish
					queue.Done(req)
				}
			}()
		}
		for i := range 50 {
			queue.Add(requestIn("slow", i))
		}
		synctest.Wait()
		g.Expect(started).To(HaveLen(minShare))
		queue.Add(requestIn("other", "a"))
		synctest.Wait()
		g.Expect(started).To(HaveLen(minShare + 1))

		for range 51 {
			finish <- struct{}{}
		}
		g.Expect(started).To(HaveLen(51), "no request is lost")
	})
}

func TestRechecksWaitForTheChangesOfTheirOwnNamespaceOnly(t *testing.T) {
	queue := newQueue(t)
	Recheck(queue, []reconcile.Request{requestIn("a", "idle"), requestIn("a", "changed"), requestIn("b", "idle")})
	queue.Add(requestIn("a", "new"))
	queue.Add(requestIn("a", "changed"))
	NewWithT(t).Expect(take(queue, 4)).To(HaveExactElements("a/new", "b/idle", "a/changed", "a/idle"))
}

func TestTheEarliestDelayCountsAndAReconcileCancelsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, queue, req, start := NewWithT(t), newQueue(t), requestIn("a", "box"), time.Now()
		for _, after := range []time.Duration{time.Hour, time.Minute, 2 * time.Hour} {
			queue.AddAfter(req, after)
		}
		take(queue, 1)
		g.Expect(time.Since(start)).To(Equal(time.Minute))

		queue.AddAfter(req, time.Hour)
		queue.Add(req)
		take(queue, 1)
		queue.AddAfter(requestIn("a", "later"), 24*time.Hour)
		g.Expect(take(queue, 1)).To(ConsistOf("a/later"))
		g.Expect(queue.(*fairQueue).delayed).To(BeEmpty())
	})
}

func TestNamespacesTakeTurnsAtASeedsLimit(t *testing.T) {
	var woken []string
	l := &SeedLimiter{Width: 2, requeue: func(req reconcile.Request) { woken = append(woken, req.String()) }, addWorkers: func(int) {}}
	for i := range 100 {
		l.Enter("east", requestIn("bulk", i))
	}
	l.Enter("east", requestIn("single", "a"))
	for range 2 {
		l.Leave("east")
		l.Enter("east", requestIn("bulk", "next"))
	}
	NewWithT(t).Expect(woken).To(HaveExactElements("bulk/2", "single/a"))
}

func TestAnObjectThatStaysMissingIsAnError(t *testing.T) {
	g, missing := NewWithT(t), apierrors.NewNotFound(corev1.Resource("namespaces"), string(uuid.NewUUID()))
	for range quietNotFounds {
		g.Expect(Result(0, missing)).To(Equal(reconcile.Result{RequeueAfter: time.Second}))
	}
	g.Expect(Result(0, missing)).Error().To(MatchError(missing), "only an error is logged, and retried with backoff")
}
