package egress

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/miekg/dns"
)

const (
	// answerTTL is short, because a rule can change.
	answerTTL       = 5
	upstreamTimeout = 2 * time.Second
	// maxOpenQueries limits one caller's queries that wait for an answer.
	maxOpenQueries = 64
)

func (p *Proxy) serveDNSOverUDP(ctx context.Context, packets net.PacketConn) error {
	return (&dns.Server{PacketConn: packets, Handler: p.dnsHandler(ctx), UDPSize: dns.DefaultMsgSize}).ActivateAndServe()
}

func (p *Proxy) serveDNSOverTCP(ctx context.Context, listener net.Listener) error {
	return (&dns.Server{Listener: p.limit(listener), Handler: p.dnsHandler(ctx)}).ActivateAndServe()
}

// dnsHandler is called only for a query with exactly one question, because dns.Server refuses others.
func (p *Proxy) dnsHandler(ctx context.Context) dns.HandlerFunc {
	return func(w dns.ResponseWriter, query *dns.Msg) {
		_ = w.WriteMsg(p.answer(ctx, w.RemoteAddr(), query)) // If this fails, the caller asks again.
	}
}

// answer passes a query on only for a Pod that may resolve any name. So no other query leaves the cluster, whatever it holds. A refusal
// makes a resolver ask its next server.
func (p *Proxy) answer(ctx context.Context, remote net.Addr, query *dns.Msg) *dns.Msg {
	reply, question := new(dns.Msg).SetRcode(query, dns.RcodeRefused), query.Question[0]
	release, allowed := p.queries.Acquire(addressOf(remote), maxOpenQueries)
	if !allowed {
		return reply
	}
	defer release()
	pod := p.Pods.await(ctx, addressOf(remote))
	if pod == nil || !pod.queries.Allow() {
		return reply
	}
	if pod.egress == nil || pod.egress.ResolvesAnyName() {
		return p.forward(ctx, remote.Network(), query)
	}
	reply.Rcode, reply.RecursionAvailable = dns.RcodeSuccess, true
	switch {
	case pod.egress.AllowsName(question.Name):
		reply.Answer = records(question, p.Address)
	case strings.EqualFold(question.Name, dns.Fqdn(p.LeaseHost)):
		ctx, cancel := context.WithTimeout(ctx, upstreamTimeout)
		defer cancel()
		addresses, err := p.Resolve(ctx, p.LeaseHost)
		if reply.Answer = records(question, addresses...); err != nil {
			reply.Rcode = dns.RcodeServerFailure
		}
	default:
		reply.Rcode = dns.RcodeNameError
	}
	p.Count("dns", reply.Rcode != dns.RcodeNameError)
	return reply
}

// records returns those of the addresses that the question asks for.
func records(question dns.Question, addresses ...netip.Addr) (answer []dns.RR) {
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: dns.ClassINET, Ttl: answerTTL}
	for _, address := range addresses {
		if address = address.Unmap(); question.Qtype == dns.TypeA && address.Is4() {
			answer = append(answer, &dns.A{Hdr: header, A: address.AsSlice()})
		} else if question.Qtype == dns.TypeAAAA && address.Is6() {
			answer = append(answer, &dns.AAAA{Hdr: header, AAAA: address.AsSlice()})
		}
	}
	return answer
}

func (p *Proxy) forward(ctx context.Context, network string, query *dns.Msg) *dns.Msg {
	client := &dns.Client{Net: network, Timeout: upstreamTimeout}
	for _, upstream := range p.Upstreams {
		if reply, _, err := client.ExchangeContext(ctx, query, upstream); err == nil {
			reply.Compress = true // The reply must still fit in the size that the caller accepts.
			return reply
		}
	}
	return new(dns.Msg).SetRcode(query, dns.RcodeServerFailure)
}
