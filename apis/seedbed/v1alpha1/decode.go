package v1alpha1

import "github.com/seedbed-dev/seedbed/apis/internal/wire"

// UnmarshalJSON reads a quantity or a time as zero if the API server accepts it and Go cannot decode it. A datacenter with
// such a capacity therefore accepts no workloads.
func (s *Seed) UnmarshalJSON(data []byte) error {
	type plain Seed
	return wire.DecodeOrZero(data, (*plain)(s))
}

// UnmarshalJSON reads a malformed quantity or time as zero. A limit that cannot be decoded therefore allows nothing.
func (q *FleetQuota) UnmarshalJSON(data []byte) error {
	type plain FleetQuota
	return wire.DecodeOrZero(data, (*plain)(q))
}

// UnmarshalJSON reads a malformed quantity or time as zero.
func (f *Fleet) UnmarshalJSON(data []byte) error {
	type plain Fleet
	return wire.DecodeOrZero(data, (*plain)(f))
}

// UnmarshalJSON reads a malformed quantity or time as zero.
func (s *Seedlet) UnmarshalJSON(data []byte) error {
	type plain Seedlet
	return wire.DecodeOrZero(data, (*plain)(s))
}
