package gateway

import (
	"context"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func TestATicketIsValidOnlyUnchangedInTimeAndOnItsOwnHub(t *testing.T) {
	g, clock := NewWithT(t), testingclock.NewFakePassiveClock(time.Now())
	replicaOf := func(hub client.Client) *Gateway {
		links := relay.New(relay.Options{BindAddress: ":0", OwnAddress: "https://link.test"}, hub, nil, clock)
		life, stop := context.WithCancel(t.Context())
		links.AuthorityChanged.Subscribe(func(struct{}) { stop() })
		g.Expect(links.Start(life)).To(Succeed())
		return &Gateway{Relay: links, Clock: clock}
	}
	hub := fake.NewFakeClient()
	first, second, stranger := replicaOf(hub), replicaOf(hub), replicaOf(fake.NewFakeClient())
	ticketFor := func(name string) string {
		return first.offerOwnAddress(&call{kind: workload.Sandboxes, key: client.ObjectKey{Namespace: "team", Name: name}}).Ticket
	}
	accepts := func(gateway *Gateway, ticket string) bool { _, valid := gateway.readTicket(ticket); return valid }

	read, valid := second.readTicket(ticketFor("box"))
	g.Expect([]any{read.Key.Name, valid}).To(Equal([]any{"box", true}))
	payload, _, _ := strings.Cut(ticketFor("other"), ".")
	_, signature, _ := strings.Cut(ticketFor("box"), ".")
	g.Expect([]bool{accepts(stranger, ticketFor("box")), accepts(first, payload+"."+signature), accepts(first, "")}).To(HaveEach(false))
	old := ticketFor("box")
	clock.SetTime(clock.Now().Add(ticketTTL))
	g.Expect(accepts(first, old)).To(BeFalse())
}
