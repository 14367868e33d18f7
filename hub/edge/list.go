package edge

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/internal/text"
)

const (
	maxPageSize     = 100
	nextTokenHeader = "X-Next-Token"
)

// listQuery selects and orders sandboxes.
type listQuery struct {
	metadata     map[string]string
	states       []state
	template     string
	startedAfter time.Time
	ascending    bool
	// after is the position of the last sandbox on the previous page, or nil.
	after *position
}

// position orders sandboxes. Unlike an offset, it stays valid while sandboxes come and go.
type position struct {
	startedAt int64
	prefix    keyring.Prefix
}

func positionOf(s *sandbox) position { return position{s.record.StartedAt.UnixMilli(), s.prefix} }

func (p position) String() string { return fmt.Sprint(p.startedAt, "-", p.prefix) }

func (q *listQuery) compare(a, b position) int {
	if !q.ascending {
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.startedAt, b.startedAt), cmp.Compare(a.prefix, b.prefix))
}

func parseListQuery(parameters url.Values) (q listQuery, err error) {
	q.template = parameters.Get("template")
	for _, name := range text.List(strings.Join(parameters["state"], ",")) {
		if q.states = append(q.states, state(name)); state(name) != running && state(name) != paused {
			return q, badRequest("The parameter state may list running and paused, not %.40q", name)
		}
	}
	order := cmp.Or(parameters.Get("order"), "desc")
	if q.ascending = order == "asc"; order != "asc" && order != "desc" {
		return q, badRequest("The parameter order must be asc or desc")
	}
	if since := parameters.Get("startedAfter"); since != "" {
		if q.startedAfter, err = time.Parse(time.RFC3339, since); err != nil {
			return q, badRequest("The parameter startedAfter must be a time such as 2030-01-02T15:04:05Z")
		}
	}
	if token := parameters.Get("nextToken"); token != "" {
		q.after = &position{}
		if _, err := fmt.Sscanf(token, "%d-%s", &q.after.startedAt, &q.after.prefix); err != nil {
			return q, badRequest("The parameter nextToken is not one that the edge has returned")
		}
	}
	if q.metadata, err = parseMetadataFilter(parameters.Get("metadata")); err != nil {
		return q, badRequest("The parameter metadata must be a query string, such as user=ada&app=shop: %v", err)
	}
	return q, nil
}

// parseMetadataFilter reads a query string whose keys and values the SDKs have escaped once more.
func parseMetadataFilter(filter string) (map[string]string, error) {
	pairs, err := url.ParseQuery(filter)
	metadata := map[string]string{}
	for escapedKey, values := range pairs {
		key, keyErr := url.PathUnescape(escapedKey)
		value, valueErr := url.PathUnescape(values[0])
		metadata[key], err = value, cmp.Or(err, keyErr, valueErr)
	}
	return metadata, err
}

func (q *listQuery) matches(s *sandbox, now time.Time) bool {
	if s.record == nil {
		return false
	}
	for key, wanted := range q.metadata {
		if value, set := s.record.Metadata[key]; !set || value != wanted {
			return false
		}
	}
	// A sandbox is not listed while its create may still fail.
	creating := (len(s.OwnerReferences) > 0 || cmp.Or(s.Status.Phase, agents.SandboxPending) == agents.SandboxPending) && now.Sub(s.record.StartedAt) < callTimeout
	state := s.state(now)
	return !creating && state != ended && (len(q.states) == 0 || slices.Contains(q.states, state)) && cmp.Or(q.template, s.record.Template) == s.record.Template &&
		!s.record.StartedAt.Before(q.startedAfter) && (q.after == nil || q.compare(*q.after, positionOf(s)) < 0)
}

// list returns up to limit sandboxes. If more match, it sets the header with which the caller asks for them.
func (c *call) list(all []*sandbox, q listQuery, limit int) answer {
	now := c.edge.clock.Now()
	found := slices.DeleteFunc(all, func(s *sandbox) bool { return !q.matches(s, now) || c.keys.PrefixIn(string(s.prefix)) == "" })
	slices.SortFunc(found, func(a, b *sandbox) int { return q.compare(positionOf(a), positionOf(b)) })
	if len(found) > limit {
		found = found[:limit]
		c.header.Set(nextTokenHeader, positionOf(found[limit-1]).String())
	}
	page := make([]listedReply, len(found))
	for i, s := range found {
		page[i] = c.listed(s, now)
	}
	return answer{http.StatusOK, page}
}

func (c *call) listV2(ctx context.Context) (answer, error) {
	q, err := parseListQuery(c.req.URL.Query())
	limit, limitErr := c.integerParameter("limit", 1, maxPageSize, maxPageSize)
	if err := cmp.Or(err, limitErr); err != nil {
		return answer{}, err
	}
	return c.list(c.edge.readNamespace(ctx, c.namespace), q, int(limit)), nil
}

// listV1 returns all running sandboxes at once.
func (c *call) listV1(ctx context.Context) (answer, error) {
	q, err := parseListQuery(c.req.URL.Query())
	if err != nil {
		return answer{}, err
	}
	q.states = []state{running}
	return c.list(c.edge.readNamespace(ctx, c.namespace), q, math.MaxInt), nil
}
