package sub

import (
	"time"

	"github.com/qkafka/qkafka/kafka"
)

// retryAfter is the wait before a task that failed runs again.
const retryAfter = 250 * time.Millisecond

// task is a request to the broker that runs once at a time.
type task struct {
	running   bool
	notBefore time.Time
}

// isDue reports whether the task can start now. If only time is lacking, it sets the timer.
func (s *Subscriber) isDue(t *task) bool { return !t.running && s.hasCome(t.notBefore) }

// startTask runs request on a goroutine, and gives its outcome to apply inside
// update. The request must touch none of the Subscriber's state.
func startTask[T any](s *Subscriber, t *task, request func(deadline time.Time) (T, error), apply func(T, error)) {
	t.running = true
	deadline := s.deadline()
	go kafka.Guard(s.host, func() {
		var result T
		err := kafka.Recovered(func() (err error) {
			result, err = request(deadline)
			return err
		})
		s.update(func() {
			t.running, s.needsReconcile = false, true
			if err != nil {
				t.notBefore = time.Now().Add(retryAfter)
			}
			if s.phase != closed {
				apply(result, err)
			}
		})
	})
}

// hasCome reports whether a time has come. If not, there will be a reconcile when it does.
func (s *Subscriber) hasCome(at time.Time) bool {
	wait := time.Until(at)
	if wait > 0 && (s.timerAt.IsZero() || at.Before(s.timerAt)) {
		s.timerAt = at
		// A time on the wall clock can come early or late, so a long wait is made in steps.
		s.timer.Reset(min(wait, time.Second))
	}
	return wait <= 0
}

func (s *Subscriber) onTimer() {
	s.update(func() { s.timerAt, s.needsReconcile = time.Time{}, true })
}

// await keeps its caller, which does not hold the lock, until the state passes a
// test. It reports false if the deadline came first.
func (s *Subscriber) await(deadline time.Time, test func() bool) bool {
	timer := time.AfterFunc(time.Until(deadline), func() { s.view(s.updated.Broadcast) })
	defer timer.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	for !test() {
		if !time.Now().Before(deadline) || s.phase == closed {
			return false
		}
		s.updated.Wait()
	}
	return true
}
