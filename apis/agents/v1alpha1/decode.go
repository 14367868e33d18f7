package v1alpha1

import (
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	kjson "sigs.k8s.io/json"

	"github.com/seedbed-dev/seedbed/apis/internal/wire"
)

// Unreadable holds the errors from decoding an object's spec and status. An empty string means that there was no error.
type Unreadable struct {
	Spec   string
	Status string
}

// UnmarshalJSON does not fail on a malformed spec or status. It records the error in Unreadable. API servers accept values
// that Go cannot decode, and an error here would end the list or the watch for every other Sandbox.
func (s *Sandbox) UnmarshalJSON(data []byte) error {
	type plain Sandbox
	s.Unreadable = Unreadable{}
	if kjson.UnmarshalCaseSensitivePreserveInts(data, (*plain)(s)) == nil {
		return nil
	}

	p, err := wire.Decode[SandboxSpec, SandboxStatus](data)
	*s = Sandbox{p.TypeMeta, p.ObjectMeta, p.Spec, p.Status, Unreadable{p.SpecError, p.StatusError}}
	return err
}

// UnmarshalJSON does not fail on a malformed spec or status. It tries a plain decode first, so that a bad quantity in the
// template, which is checked later, does not make the rest of the spec unreadable.
func (s *SandboxSet) UnmarshalJSON(data []byte) error {
	type plain SandboxSet
	s.Unreadable = Unreadable{}
	if kjson.UnmarshalCaseSensitivePreserveInts(data, (*plain)(s)) == nil {
		return nil
	}

	p, err := wire.Decode[SandboxSetSpec, SandboxSetStatus](data)
	*s = SandboxSet{p.TypeMeta, p.ObjectMeta, p.Spec, p.Status, Unreadable{p.SpecError, p.StatusError}}
	return err
}

// UnmarshalJSON does not fail on a malformed spec or status. It records the error in Unreadable.
func (c *SandboxClaim) UnmarshalJSON(data []byte) error {
	p, err := wire.Decode[SandboxClaimSpec, SandboxClaimStatus](data)
	*c = SandboxClaim{p.TypeMeta, p.ObjectMeta, p.Spec, p.Status, Unreadable{p.SpecError, p.StatusError}}
	return err
}

// NewBlueprint encodes a Pod template and PVC templates.
func NewBlueprint(pod corev1.PodTemplateSpec, claims ...corev1.PersistentVolumeClaim) (Blueprint, error) {
	raw, err := json.Marshal(pod)
	if err != nil {
		return Blueprint{}, err
	}
	blueprint := Blueprint{Template: &runtime.RawExtension{Raw: raw}}
	for _, claim := range claims {
		raw, err := json.Marshal(claim)
		if err != nil {
			return Blueprint{}, err
		}
		blueprint.VolumeClaimTemplates = append(blueprint.VolumeClaimTemplates, runtime.RawExtension{Raw: raw})
	}
	return blueprint, nil
}

// PodTemplate decodes the template. An unknown key is an error.
func (b *Blueprint) PodTemplate() (*corev1.PodTemplateSpec, error) {
	if b.Template == nil {
		return nil, errors.New("spec.template is not set")
	}
	return decodeStrict[corev1.PodTemplateSpec]("spec.template", b.Template.Raw)
}

// ClaimTemplates decodes the PVC templates. An unknown key is an error.
func (b *Blueprint) ClaimTemplates() ([]corev1.PersistentVolumeClaim, error) {
	var claims []corev1.PersistentVolumeClaim
	for i, raw := range b.VolumeClaimTemplates {
		claim, err := decodeStrict[corev1.PersistentVolumeClaim](fmt.Sprintf("spec.volumeClaimTemplates[%d]", i), raw.Raw)
		if err != nil {
			return nil, err
		}
		claims = append(claims, *claim)
	}
	return claims, nil
}

func decodeStrict[T any](path string, data []byte) (*T, error) {
	if err := wire.CheckFreeForm[T](path, data); err != nil {
		return nil, err
	}
	value := new(T)
	unknown, err := kjson.UnmarshalStrict(data, value)
	if err == nil {
		err = utilerrors.NewAggregate(unknown)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}
