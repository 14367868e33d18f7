package gatewayclient

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// overlap is how far before its newest line a log is read again. A log can be asked for only from a whole
// second, and the lines of stdout and stderr may be a little out of order.
const overlap = time.Second

// logCursor copies a log that may come in several streams. It knows a line by the timestamp that the node gave it.
type logCursor struct {
	asked corev1.PodLogOptions
	out   io.Writer
	// writeErr is why out failed, which no further stream would mend.
	writeErr error

	// total counts all the bytes copied.
	total  int
	opened time.Time
	// first is the timestamp of the first line copied, and since the one from which the next stream is to start.
	first, since time.Time
	// copied counts the bytes that were copied under each timestamp from since on, by its Unix nanoseconds.
	copied map[int64]int
}

func newLogCursor(options corev1.PodLogOptions, out io.Writer) *logCursor {
	return &logCursor{asked: options, out: out, copied: map[int64]int{}}
}

// nextOptions returns what to ask for in the next stream.
func (c *logCursor) nextOptions(now time.Time) corev1.PodLogOptions {
	options := c.asked
	options.Follow, options.Timestamps = true, true
	switch elapsed := int64(now.Sub(c.opened).Seconds()) + 1; {
	case c.opened.IsZero():
		c.opened = now
	case !c.since.IsZero():
		options.TailLines, options.SinceSeconds, options.SinceTime = nil, nil, new(metav1.NewTime(c.since))
	// No line has come yet, so all that is wanted is what was written since the first stream was opened.
	case options.TailLines != nil && *options.TailLines == 0:
		options.TailLines, options.SinceSeconds = nil, &elapsed
	case options.SinceSeconds != nil:
		options.SinceSeconds = new(*options.SinceSeconds + elapsed)
	}
	return options
}

// copy passes on what earlier streams have not.
func (c *logCursor) copy(log io.Reader) error {
	lines, repeated, resumedAt := bufio.NewReaderSize(log, 64<<10), maps.Clone(c.copied), c.since
	if (c.asked.TailLines != nil || c.asked.SinceSeconds != nil) && c.first.After(resumedAt) {
		resumedAt = c.first // the lines before that were not asked for
	}
	// A stream may start inside a long line that began before since. That part has no timestamp, and has been copied.
	var stamp time.Time
	for startsLine := true; ; {
		piece, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) && !errors.Is(err, io.EOF) {
			return err
		}
		if startsLine {
			stamp, piece = c.splitStamp(piece, stamp, err == nil)
		}
		startsLine = err == nil
		if !stamp.Before(resumedAt) {
			skipped := min(len(piece), repeated[stamp.UnixNano()])
			if skipped > 0 {
				repeated[stamp.UnixNano()] -= skipped
			}
			if c.write(stamp, piece[skipped:]); c.writeErr != nil {
				return c.writeErr
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
	}
}

// splitStamp returns a line's timestamp, and what is to be shown of the line. A line with none counts under the last one.
func (c *logCursor) splitStamp(line []byte, last time.Time, whole bool) (time.Time, []byte) {
	prefix, text, found := bytes.Cut(line, []byte(" "))
	stamp, err := time.Parse(time.RFC3339Nano, string(prefix))
	switch {
	case !found && !whole && len(line) <= len(time.RFC3339Nano): // the stream was cut inside a timestamp
		return last, nil
	case err != nil:
		return last, line
	case c.asked.Timestamps:
		return stamp, line
	}
	return stamp, text
}

func (c *logCursor) write(stamp time.Time, text []byte) {
	if len(text) == 0 {
		return
	}
	if _, c.writeErr = c.out.Write(text); c.first.IsZero() {
		c.first = stamp
	}
	c.total += len(text)
	c.copied[stamp.UnixNano()] += len(text)
	if since := stamp.Truncate(time.Second).Add(-overlap); since.After(c.since) {
		c.since = since
		maps.DeleteFunc(c.copied, func(nanos int64, _ int) bool { return nanos < since.UnixNano() })
	}
}
