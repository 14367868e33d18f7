package pool

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

// Promise sets up to n of a set's members aside for a claim, so that rival claims waste no writes.
// The API server is what keeps two from having one. suits says which are fit for the claim.
//
// A promise holds until the member is seen to change. Only then is it known whether the claim's
// write landed, so a claim never takes a second Sandbox in the place of one that it may have got.
func (s *Cache) Promise(claim string, set *agents.SandboxSet, n int, suits func(*Member) bool) (members []*Member) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.shelves[shelf{ObjectKey: client.ObjectKeyFromObject(set)}] {
		if len(members) >= n {
			break
		}
		if e.promised == "" && suits(e.Member) {
			e.promised, members = claim, append(members, e.Member)
		}
	}
	return members
}

// Holdings returns, as of one moment, the Sandboxes that bear a claim's marks and those that it has been promised.
func (s *Cache) Holdings(claim *agents.SandboxClaim) (owned, promised []*Member) {
	s.mu.Lock()
	defer s.mu.Unlock()
	owned = slices.DeleteFunc(s.list(shelf{client.ObjectKeyFromObject(claim), true}), func(m *Member) bool {
		return m.Annotations[agents.OwnerAnnotation] != string(claim.UID) && !Restored(claim)
	})
	for _, e := range s.shelves[shelf{ObjectKey: client.ObjectKey{Namespace: claim.Namespace, Name: claim.Spec.TemplateName}}] {
		if e.promised == claim.Name {
			promised = append(promised, e.Member)
		}
	}
	return owned, promised
}

// Return ends the promises of members to which nothing has been written.
func (s *Cache) Return(members []*Member) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range members {
		if e := s.entries[m.UID]; e != nil && e.Member == m {
			e.promised = ""
			s.Restocked.Publish(e.shelf.ObjectKey)
		}
	}
}

// Release ends all promises to a claim.
func (s *Cache) Release(claim client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for at, entries := range s.shelves {
		if at.claimed || at.Namespace != claim.Namespace {
			continue
		}
		for _, e := range entries {
			if e.promised == claim.Name {
				e.promised = ""
				s.Restocked.Publish(at.ObjectKey)
			}
		}
	}
}
