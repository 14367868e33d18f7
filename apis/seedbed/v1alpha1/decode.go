package v1alpha1

import "github.com/seedbed-dev/seedbed/apis/internal/wire"

// UnmarshalJSON reads a quantity or a time that the API server admits, and Go cannot decode, as zero.
// A datacenter with such a capacity therefore takes nothing.
func (s *Seed) UnmarshalJSON(data []byte) error {
	type plain Seed
	return wire.DecodeOrZero(data, (*plain)(s))
}

// UnmarshalJSON is as lenient as a Seed's. A cap that cannot be decoded therefore allows nothing.
func (q *FleetQuota) UnmarshalJSON(data []byte) error {
	type plain FleetQuota
	return wire.DecodeOrZero(data, (*plain)(q))
}

// UnmarshalJSON is as lenient as a Seed's.
func (f *Fleet) UnmarshalJSON(data []byte) error {
	type plain Fleet
	return wire.DecodeOrZero(data, (*plain)(f))
}

// UnmarshalJSON is as lenient as a Seed's.
func (s *Seedlet) UnmarshalJSON(data []byte) error {
	type plain Seedlet
	return wire.DecodeOrZero(data, (*plain)(s))
}
