package kafka

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Notice is an error that happened outside any call. The host passes it to errcb.
type Notice struct {
	Code string
	// Position names the topic, partition and offset. Those that do not apply are as in Nowhere.
	Position
	Text string
}

// Nowhere is the Position of a notice about no topic, partition or offset.
var Nowhere = Position{Partition{"", -1}, NoOffset}

// The codes of notices.
const (
	CodeDecode    = "decode"
	CodeTarget    = "target"
	CodeSchema    = "schema"
	CodeCommit    = "commit"
	CodeDelivery  = "delivery"
	CodeGap       = "gap"
	CodeClock     = "clock"
	CodeRebalance = "rebalance"
	CodeRegistry  = "registry"
	CodeLibrary   = "kafka"
)

// Listener receives a client's errors and statistics. Any goroutine may call it.
type Listener interface {
	Notify(Notice)
	Stats(json string)
}

// Recovered returns work's error, or its panic as one: a panic that escaped
// would kill the host.
func Recovered(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return work()
}

// Guard runs work that no call waits on, turning a panic into a notice.
func Guard(listener Listener, work func()) {
	if err := Recovered(func() error { work(); return nil }); err != nil && listener != nil {
		listener.Notify(Notice{CodeLibrary, Nowhere, err.Error()})
	}
}

// Within runs work on a guarded goroutine, and reports whether it ended within
// limit. If not it runs on, so it must touch nothing that the caller then does.
func Within(limit time.Duration, listener Listener, work func()) bool {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		Guard(listener, work)
	}()
	select {
	case <-ended:
		return true
	case <-time.After(limit):
		return false
	}
}

// Repeats lets each kind of fault through once in a while, since an outage
// raises the same ones many times a second.
type Repeats struct {
	mu   sync.Mutex
	last map[any]time.Time
}

// Due reports whether a fault of this kind should be told now.
func (r *Repeats) Due(kind any) bool {
	const quiet = 30 * time.Second
	r.mu.Lock()
	defer r.mu.Unlock()
	if last, told := r.last[kind]; told && time.Since(last) < quiet {
		return false
	}
	if r.last == nil {
		r.last = map[any]time.Time{}
	}
	r.last[kind] = time.Now()
	return true
}

// recentError passes on a client's error events, and keeps the most severe recent
// one. A call that times out does not know the cause, so it adds this to its error.
type recentError struct {
	listener Listener // nil where only calls report
	repeats  *Repeats

	mu   sync.Mutex
	code confluent.ErrorCode
	text string
	at   time.Time
}

const recentErrorMaxAge = time.Minute

func (t *recentError) isExpired() bool {
	return t.code != confluent.ErrFatal && time.Since(t.at) > recentErrorMaxAge
}

func (t *recentError) note(code confluent.ErrorCode, text string) {
	t.mu.Lock()
	if severity(code) >= severity(t.code) || t.isExpired() {
		t.code, t.text, t.at = code, text, time.Now()
	}
	t.mu.Unlock()
	if t.listener != nil && t.repeats.Due(code) {
		t.listener.Notify(Notice{CodeLibrary, Nowhere, describe(code, text)})
	}
}

func severity(code confluent.ErrorCode) int {
	switch code {
	case confluent.ErrFatal:
		return 3
	case confluent.ErrAuthentication, confluent.ErrSsl:
		return 2
	case confluent.ErrAllBrokersDown, confluent.ErrNoError:
		return 0
	default:
		return 1
	}
}

// explain adds the recent error, if any, to a failed call's error.
func (t *recentError) explain(err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isExpired() {
		return err
	}
	return fmt.Errorf("%w (%s)", err, describe(t.code, t.text))
}

// fatalErrorText words a fatal error, such as a static member's being fenced,
// after which librdkafka never uses the client again.
func fatalErrorText(client, why string) string {
	return "the " + client + " has failed for good; open the alias again: " + why
}

func describe(code confluent.ErrorCode, text string) string {
	if name := code.String(); !strings.Contains(text, name) {
		return name + ": " + text
	}
	return text
}

// Errors in librdkafka's wording, for calls that fail as its own would.
var (
	ErrTimedOut  error = codeError(confluent.ErrTimedOut)
	ErrQueueFull error = codeError(confluent.ErrQueueFull)
)

func codeError(code confluent.ErrorCode) confluent.Error { return confluent.NewError(code, "", false) }

func codeOf(err error) confluent.ErrorCode {
	var failure confluent.Error
	if errors.As(err, &failure) {
		return failure.Code()
	}
	return confluent.ErrNoError
}

// IsRebalancing reports whether a commit failed only because the group is
// changing, which settles by itself.
func IsRebalancing(err error) bool {
	return IsRebalancePending(err) || codeOf(err) == confluent.ErrAssignmentLost
}

// IsRebalancePending is IsRebalancing where the member still has its partitions,
// so that the same commit can be made again. A cooperative member's commit waits
// behind its own join, and then comes with the generation before.
func IsRebalancePending(err error) bool {
	code := codeOf(err)
	return code == confluent.ErrRebalanceInProgress || code == confluent.ErrStaleMemberEpoch || code == confluent.ErrIllegalGeneration
}

// IsNotYetMember reports whether a commit was refused only because this client's join is not complete.
func IsNotYetMember(err error) bool {
	return IsRebalancing(err) || codeOf(err) == confluent.ErrUnknownMemberID
}
