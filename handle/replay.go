package handle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/qkafka/qkafka/kafka"
	"github.com/qkafka/qkafka/table"
)

// ReplayRequest says which dead letters to send back.
type ReplayRequest struct {
	Topic string
	// DefaultTopic takes the letters that do not name their topic.
	DefaultTopic string
	// Skip, unless nil, hears of each letter that cannot be sent, which is then passed over for good.
	Skip   func(error)
	DryRun bool
}

// ErrUnsendable marks the error for a dead letter that ReplayRequest.Skip would pass over.
var ErrUnsendable = errors.New("cannot be sent")

// replayName is the transactional.id of a topic's replays, and the topic that holds their progress.
func replayName(topic string) string { return "qkafka-replay-" + topic }

// ReplayCfg returns the keys that cfg must have for a replay of a topic. With one
// transactional.id for all its replays, each fences the one before.
func ReplayCfg(topic string) map[string]string {
	return map[string]string{"transactional.id": replayName(topic), "isolation.level": "read_committed"}
}

// replay is one call of Alias.Replay.
type replay struct {
	ReplayRequest
	alias   *Alias
	cluster kafka.Cluster
	fetcher kafka.Fetcher
	// targets has the topics that letters have named.
	targets map[string]kafka.Topic
	// counts has the letters dealt with, by the topic that they go to. Skipped ones are under "".
	counts map[string]int64
	// most limits the letters in a transaction. It is 0, for no limit, until the broker refuses some as too large.
	most int
	// refused has the letters that were too large even alone.
	refused map[kafka.Position]error
}

// Replay sends each dead letter that no replay has sent back to its topic. It returns the columns topic and
// letters, with what was sent before any error. The alias's cfg must have the keys of ReplayCfg.
func (a *Alias) Replay(ctx context.Context, request ReplayRequest) (*table.Table, error) {
	r := &replay{ReplayRequest: request, alias: a, targets: map[string]kafka.Topic{}, counts: map[string]int64{}, refused: map[kafka.Position]error{}}
	err := r.run(ctx)
	rows := table.New("sj", "topic", "letters")
	for _, topic := range slices.Sorted(maps.Keys(r.counts)) {
		rows.AppendRow(topic, r.counts[topic])
	}
	return rows, err
}

func (r *replay) run(ctx context.Context) (err error) {
	a := r.alias
	for key, value := range ReplayCfg(r.Topic) {
		if a.config.Given(key) != value {
			return fmt.Errorf("cfg %s: a replay needs it to be %s, or it could send a letter twice", key, value)
		}
	}
	r.cluster, err = a.clusterFor(r.Topic)
	if err != nil {
		return err
	}
	r.fetcher, err = a.borrowFetcher(r.cluster, false)
	if err != nil {
		return err
	}
	defer a.returnFetcher(r.fetcher, false)
	// The ends are fixed first, so a letter that is rejected again waits for the next replay.
	letters, err := r.retained(r.Topic)
	if err != nil {
		return err
	}
	// The first pass sends nothing, so that a letter that cannot be sent stops the replay before it starts.
	if err := r.pass(ctx, letters, false); err != nil {
		clear(r.counts)
		return fmt.Errorf("nothing was sent: %w", err)
	}
	if r.DryRun || len(r.counts) == 0 {
		return nil
	}
	clear(r.counts)
	if err := r.ensureProgressTopic(); err != nil {
		return err
	}
	config := a.currentCfg().config
	defer func() { a.transactor.Reconnect(config, a.deadline()) }()
	for {
		err = r.send(ctx, letters)
		if !kafka.IsTooLarge(err) || errors.Is(err, ErrUnsendable) {
			return err
		}
		// The broker judges a batch as it is sent, so each letter now goes alone and compressed.
		// The producer is new each time, as one that was refused can fail its next transaction too.
		a.transactor.Reconnect(config.ForLargeMessages(), a.deadline())
	}
}

// send fences other replays, and only then reads the progress, since they can commit until they are fenced.
func (r *replay) send(ctx context.Context, letters []kafka.Range) error {
	if err := r.alias.transactor.Init(r.alias.deadline()); err != nil {
		return err
	}
	return r.pass(ctx, letters, true)
}

// retained returns the range of each partition of a topic.
func (r *replay) retained(name string) ([]kafka.Range, error) {
	topic, err := kafka.DescribeTopic(r.cluster, name, r.alias.deadline())
	if err != nil {
		return nil, err
	}
	lows, highs, err := kafka.Watermarks(r.cluster, topic.Partitions(), r.alias.deadline())
	var ranges []kafka.Range
	for _, p := range topic.Partitions() {
		ranges = append(ranges, kafka.Range{From: kafka.Cursor{TopicID: topic.ID, Offset: lows[p]}, End: highs[p]})
	}
	return ranges, err
}

// pass goes through the letters that are not dealt with yet.
func (r *replay) pass(ctx context.Context, letters []kafka.Range, send bool) error {
	done, err := r.progress(ctx)
	// Once it has been created, a progress topic that seems to be missing must not pass for no progress.
	if err != nil && (send || !errors.Is(err, kafka.ErrNoTopic)) {
		return fmt.Errorf("reading what has been replayed: %w", err)
	}
	for id, rest := range letters {
		p := kafka.Partition{Topic: r.Topic, ID: int32(id)}
		if stored := done.Of(p); rest.From.Before(stored) {
			rest.From.Offset = stored.Offset
		}
		if err := kafka.EachRun(ctx, r.fetcher, p, rest, r.alias.Timeout(), func(run *kafka.Run) error {
			switch run.Kind {
			case kafka.Messages:
				return r.take(&run.Messages, rest.From.TopicID, send)
			case kafka.Gap:
				return run.Err
			default:
				return nil
			}
		}); err != nil {
			return err
		}
	}
	return nil
}

// take checks some letters of one partition. If send, it commits them in one transaction with the progress past them.
func (r *replay) take(letters *table.Messages, topicID string, send bool) error {
	if r.most > 0 && letters.Len() > r.most {
		return r.takeHalves(letters, topicID)
	}
	byTopic, skipped := map[string]*table.Messages{}, []error(nil)
	for i := range letters.List {
		message, err := r.restore(letters, i)
		err = cmp.Or(err, r.refused[kafka.PositionOf(letters, i)])
		if err != nil {
			at := kafka.PositionOf(letters, i)
			err = fmt.Errorf("%s offset %d: %w", at.Partition, at.Offset, err)
			if r.Skip == nil || !errors.Is(err, ErrUnsendable) {
				return err
			}
			skipped = append(skipped, err)
			continue
		}
		byTopic[message.Topic] = cmp.Or(byTopic[message.Topic], &table.Messages{Topic: message.Topic})
		byTopic[message.Topic].AppendFrom(message, 0)
	}
	if send {
		err := r.commit(letters, byTopic, topicID)
		if kafka.IsTooLarge(err) {
			return r.narrow(letters, len(byTopic) > 0, err)
		} else if err != nil {
			return err
		}
	}
	for topic, messages := range byTopic {
		r.counts[topic] += int64(messages.Len())
	}
	for _, err := range skipped {
		r.counts[""]++
		if send || r.DryRun {
			r.Skip(err)
		}
	}
	return nil
}

func (r *replay) takeHalves(letters *table.Messages, topicID string) error {
	half := letters.Len() / 2
	if err := r.take(letters.Slice(0, half), topicID, true); err != nil {
		return err
	}
	return r.take(letters.Slice(half, letters.Len()), topicID, true)
}

// narrow halves the transactions after a refusal for size, until the letter to blame is alone. It returns the refusal.
func (r *replay) narrow(letters *table.Messages, sentAny bool, refusal error) error {
	// Letters that go alone take a round trip each, and a transaction must end within the timeout.
	const mostAlone = 50
	switch {
	case r.most == 0:
		r.most = mostAlone
	case letters.Len() > 1:
		r.most = letters.Len() / 2
	case !sentAny: // the progress itself was refused
		return fmt.Errorf("the progress %w: %w", ErrUnsendable, refusal)
	default:
		r.most = mostAlone
		r.refused[kafka.PositionOf(letters, 0)] = fmt.Errorf("%w: its topic refuses it as too large, so raise max.message.bytes of that topic to %d or more",
			ErrUnsendable, letters.List[0].Size()+batchOverhead)
		if r.Skip == nil {
			r.most = 1
		}
	}
	return refusal
}

// commit sends messages in one transaction with the progress past the letters that they came from.
func (r *replay) commit(letters *table.Messages, byTopic map[string]*table.Messages, topicID string) error {
	txn, last := kafka.NewTransaction(), kafka.PositionOf(letters, letters.Len()-1)
	for _, messages := range byTopic {
		txn.Add(messages)
	}
	txn.Add(progressRecord(last.Partition, kafka.Cursor{TopicID: topicID, Offset: last.Offset + 1}))
	err := r.alias.transactor.Commit(txn, r.alias.deadline())
	if err == nil {
		return nil
	}
	if r.alias.transactor.Failed() != nil { // its advice is for a subscription
		err = fmt.Errorf("%w; another replay may have taken over, and it is safe to replay again", cmp.Or(errors.Unwrap(err), err))
	}
	return fmt.Errorf("%s offsets %d to %d: %w", last.Partition, letters.List[0].Offset, last.Offset, err)
}
