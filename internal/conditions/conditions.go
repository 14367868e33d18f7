// Package conditions has the one type in which Seedbed's code passes around the reason and the message of a condition.
package conditions

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seedbed-dev/seedbed/internal/text"
)

// Cause says why a condition has its status. The zero value means that there is nothing to report.
//
// A *Cause is also an error: one that the object's owner should read in a False condition, and that may pass by itself.
type Cause struct {
	Status  metav1.ConditionStatus `json:"-"`
	Reason  string                 `json:"reason"`
	Message string                 `json:"message"`
}

func (c *Cause) Error() string { return c.Message }

// True returns the cause of a True condition.
func True(reason string) Cause {
	return Cause{Status: metav1.ConditionTrue, Reason: reason}
}

// False returns the cause of a False condition. The message is cut to the size that a status may hold.
func False(reason, format string, args ...any) Cause {
	return Cause{Status: metav1.ConditionFalse, Reason: reason, Message: text.Message(fmt.Sprintf(format, args...))}
}

// Errorf returns a Cause for use as an error.
func Errorf(reason, format string, args ...any) *Cause {
	return &Cause{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// FromError returns the Cause that err wraps, as that of a False condition. For any other error it returns the zero value.
func FromError(err error) Cause {
	if cause, ok := errors.AsType[*Cause](err); ok {
		return False(cause.Reason, "%s", cause.Message)
	}
	return Cause{}
}
