package edge

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
)

const (
	namePrefix = "e2b-"
	// claimTTL is how long a completed claim stays, so that the edge can read why it has failed.
	claimTTL = 10 * time.Second
)

var idempotencyKeyPattern = regexp.MustCompile(`^[a-z0-9-]{0,255}$`)

// order is one create.
type order struct {
	// object is a SandboxClaim if the template is a SandboxSet, and otherwise a Sandbox.
	object         client.Object
	prefix         keyring.Prefix
	record         record
	timeout        time.Duration
	autoResume     bool
	idempotencyKey string
	// submitted means that this call may have created the object.
	submitted bool
}

func (c *call) newOrder(ctx context.Context, timeoutByDefault time.Duration) (*order, error) {
	request, err := readBody[createRequest](c)
	if err != nil {
		return nil, err
	}
	o := &order{prefix: c.keys.NewPrefix(c.namespace), autoResume: request.AutoResume.Enabled, idempotencyKey: c.req.Header.Get("Idempotency-Key")}
	o.timeout, err = timeoutOf(request.Timeout, time.Second, timeoutByDefault)
	rule, ruleErr := request.Network.rule(request.AllowInternetAccess)
	if err := cmp.Or(err, ruleErr, request.validate()); err != nil {
		return nil, err
	}
	if !idempotencyKeyPattern.MatchString(o.idempotencyKey) {
		return nil, badRequest("The header Idempotency-Key may have up to 255 lower-case letters, digits and hyphens")
	}
	now, name := c.edge.clock.Now(), namePrefix+string(o.prefix)
	o.record = record{
		Template: request.TemplateID, StartedAt: now.UTC().Truncate(time.Millisecond), Metadata: request.Metadata, AutoPause: request.AutoPause,
		Private: isFalse(request.Network.AllowPublicTraffic), MaskHost: request.Network.MaskRequestHost, HTTPSPorts: request.Network.HTTPSPorts,
		Egress: request.Network.egressLists, InternetAccess: request.AllowInternetAccess,
	}
	if o.idempotencyKey != "" {
		o.record.Request, name = c.fingerprint(request), namePrefix+c.keys.Fingerprint([]byte(o.idempotencyKey))
	}
	if o.object, err = c.objectFor(ctx, &request, after(now, o.timeout)); err != nil {
		return nil, err
	}
	env := labels.Merge(labels.Set{"E2B_SANDBOX": "true", "E2B_SANDBOX_ID": c.keys.ID(c.namespace, o.prefix), "E2B_TEMPLATE_ID": request.TemplateID}, request.EnvVars)
	o.record.storeOn(o.object)
	storeRule(o.object, rule)
	o.object.SetNamespace(c.namespace)
	o.object.SetName(name)
	o.object.SetLabels(labels.Set{seedbed.IDPrefixLabel: string(o.prefix)})
	o.object.SetAnnotations(labels.Merge(o.object.GetAnnotations(), labels.Set{seedbed.EnvAnnotation: c.keys.SealEnv(c.namespace, env)}))
	return o, nil
}

// fingerprint does not depend on the order of the request's fields.
func (c *call) fingerprint(request createRequest) string {
	encoded, _ := json.Marshal(request) // It was decoded from JSON.
	return c.keys.Fingerprint(encoded)
}

// repeat points the order at what an earlier call with the same idempotency key has created.
func (o *order) repeat(earlier client.Object) error {
	if r := recordOf(earlier); r == nil || r.Request != o.record.Request {
		mismatch := failure(http.StatusConflict, "An earlier call had this idempotency key, and other parameters")
		mismatch.ErrorCode = "idempotency_request_mismatch"
		return mismatch
	}
	o.object, o.prefix = earlier, keyring.PrefixOf(earlier)
	return nil
}

// objectFor returns the object that makes a Sandbox from a template. A SandboxSet takes precedence over a SandboxTemplate of the same name.
func (c *call) objectFor(ctx context.Context, request *createRequest, deadline *metav1.Time) (client.Object, error) {
	name := request.TemplateID
	// A template that was applied a moment ago may not be in the cache yet.
	for _, reader := range []client.Reader{c.edge.hub, c.edge.live} {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			break
		}
		key, set, template := client.ObjectKey{Namespace: c.namespace, Name: name}, &agents.SandboxSet{}, &agents.SandboxTemplate{}
		if err := reader.Get(ctx, key, set, client.UnsafeDisableDeepCopy); !apierrors.IsNotFound(err) {
			return newClaim(name, deadline), cmp.Or(err, c.checkPool(ctx, set, request))
		}
		if err := reader.Get(ctx, key, template, client.UnsafeDisableDeepCopy); !apierrors.IsNotFound(err) {
			return newSandboxFrom(template, deadline), cmp.Or(err, request.checkPause(&template.Spec))
		}
	}
	return nil, failure(http.StatusNotFound, "The template %.100q was not found: namespace %s has neither a SandboxSet nor a SandboxTemplate of that name", name, c.namespace)
}

// checkPool refuses a pool whose members cannot serve the request, before one of them is wasted.
func (c *call) checkPool(ctx context.Context, set *agents.SandboxSet, request *createRequest) error {
	check := func(template *agents.SandboxTemplateSpec) error {
		merged := set.Spec.SandboxTemplateSpec
		if len(merged.Runtimes) == 0 {
			merged.Runtimes = template.Runtimes
		}
		if !agents.HasAgent(merged.Runtimes) {
			return badRequest("The members of SandboxSet %s have no agent: add {name: %s} to its spec.runtimes", set.Name, agents.RuntimeAgent)
		}
		merged.PersistentContents = slices.Concat(merged.PersistentContents, template.PersistentContents)
		return request.checkPause(&merged)
	}
	err := check(&agents.SandboxTemplateSpec{})
	for _, reader := range []client.Reader{c.edge.hub, c.edge.live} {
		template := &agents.SandboxTemplate{}
		// The reference may name a PodTemplate, which has neither runtimes nor persistentContents.
		if ref := set.Spec.TemplateRef; err != nil && ref != nil && reader.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: ref.Name}, template, client.UnsafeDisableDeepCopy) == nil {
			err = check(&template.Spec)
		}
	}
	return err
}

func newClaim(set string, deadline *metav1.Time) *agents.SandboxClaim {
	limit := &metav1.Duration{Duration: callTimeout}
	return &agents.SandboxClaim{Spec: agents.SandboxClaimSpec{
		TemplateName: set, ShutdownTime: deadline, ClaimTimeout: limit, WaitReadyTimeout: limit, TTLAfterCompleted: &metav1.Duration{Duration: claimTTL},
	}}
}

// newSandboxFrom adds the agent if the template lacks it. The template's annotations choose the Seeds, as those of a SandboxSet do.
func newSandboxFrom(template *agents.SandboxTemplate, deadline *metav1.Time) *agents.Sandbox {
	sandbox := &agents.Sandbox{Spec: agents.SandboxSpec{
		TemplateRef: &agents.TemplateRef{Name: template.Name, Kind: new(agents.SandboxTemplateKind)}, ShutdownTime: deadline,
	}}
	sandbox.Annotations = map[string]string{agents.InjectAgentRuntimeAnnotation: "true"}
	for _, key := range []string{seedbed.PlacementAnnotation, seedbed.SeedSelectorAnnotation} {
		if value, set := template.Annotations[key]; set {
			sandbox.Annotations[key] = value
		}
	}
	return sandbox
}
