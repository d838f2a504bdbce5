package load

import (
	"errors"
	"fmt"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/internal/cell"
	"github.com/qkafka/qkafka/internal/option"
	"github.com/qkafka/qkafka/internal/tape"
	"github.com/qkafka/qkafka/load/records"
	"github.com/qkafka/qkafka/table"
)

// encoder makes messages of records.
type encoder struct {
	alias     *handle.Alias
	topic     string
	options   *table.Dict
	key, time string // the names of the key and time columns, or ""
	// JSON is sent as it is. Other encodings need rows, and so a decoder.
	decoding *table.Dict // the decoder's options; nil for JSON
	decoder  *handle.Decoder
	raw      *RawLines // nil unless the records are raw lines

	scanner   json.Scanner
	tape      tape.Tape
	converter cell.Converter
}

func newEncoder(alias *handle.Alias, topic string, reading records.Options, set *option.Set) (*encoder, error) {
	e := &encoder{alias: alias, topic: topic, options: set.Dict(), key: option.KeyColumn.Read(set, ""), time: option.TimeColumn.Read(set, "")}
	if option.Encode.OrDefault(set) != "json" {
		decoding := option.From(nil)
		if reading.Types != nil {
			decoding.Apply(option.Types.IsValue(reading.Letters))
		}
		e.decoding = decoding.Dict()
		return e, e.resetDecoder()
	}
	envelope := option.From(nil)
	envelope.Inherit(set, option.ToPartition.Option, option.Headers.Option)
	e.options = envelope.Dict()
	// With no rows, this only checks the options.
	none := table.New("pp", e.key, e.time)
	if e.key == e.time {
		none = table.New("p", e.key)
	}
	_, err := alias.EncodeRows(topic, none, set)
	return e, err
}

// suspendRegistering keeps the encoder from registering schemas until end is called, since
// types may still widen and the file may yet be refused.
func (e *encoder) suspendRegistering() (end func()) {
	options := e.options
	if given := option.From(options); option.Register.Read(given, false) {
		withoutSchema := option.From(nil)
		withoutSchema.Inherit(given, option.ToPartition.Option, option.Headers.Option, option.KeyColumn.Option, option.TimeColumn.Option)
		e.options = withoutSchema.Dict()
	}
	return func() { e.options = options }
}

func (e *encoder) resetDecoder() (err error) {
	if e.decoding != nil {
		e.decoder, err = handle.NewDecoder(e.decoding)
	}
	return err
}

// check returns the error that encode would.
func (e *encoder) check(batch *records.Batch) error {
	// JSON that is sent as it is can be refused only for its size.
	if e.raw == nil && e.decoder == nil && e.key == "" && e.time == "" {
		if _, err := e.tryEncode(batch.Longest()); err == nil {
			return nil
		}
	}
	messages, err := e.encode(batch)
	if err == nil {
		messages.Release()
	}
	return err
}

// encode returns the messages for a batch, or an error naming the first line that cannot be sent.
func (e *encoder) encode(batch *records.Batch) (*handle.Outgoing, error) {
	messages, err := e.tryEncode(batch)
	if err == nil {
		return messages, nil
	}
	for i, line := range batch.Lines {
		if _, err := e.tryEncode(batch.Slice(i, i+1)); err != nil {
			return nil, records.AtLine(line, err)
		}
	}
	return nil, err
}

func (e *encoder) tryEncode(batch *records.Batch) (messages *handle.Outgoing, err error) {
	switch {
	case e.raw != nil:
		messages, err = e.raw.encode(e.topic, batch.Records, option.From(e.options))
	case e.decoder != nil:
		messages, err = e.transcode(batch.Records)
	default:
		messages, err = e.copyJSON(batch.Records)
	}
	if err != nil {
		return nil, err
	}
	return messages, e.alias.Check(messages)
}

func (e *encoder) transcode(texts *table.Vector) (*handle.Outgoing, error) {
	ms := &table.Messages{}
	for i := range texts.Len() {
		ms.Append(table.Message{}, nil, texts.Bytes(i), nil)
	}
	result := e.decoder.Decode(ms)
	if len(result.Rejects) > 0 {
		reject := result.Rejects[0].Err
		return nil, fmt.Errorf("column %s: %w", reject.Column, reject.Err)
	}
	return e.alias.EncodeRows(e.topic, result.Parts[0].Rows, option.From(e.options))
}

func (e *encoder) copyJSON(texts *table.Vector) (*handle.Outgoing, error) {
	set := option.From(e.options)
	if e.key == "" && e.time == "" {
		return handle.EncodeBytes(e.topic, nil, texts, set)
	}
	keys, times := table.NewList(table.Char), table.NewVector(table.Timestamp)
	for i := range texts.Len() {
		e.tape.Reset(texts.Bytes(i))
		e.scanner.Value(&e.tape, 0, 0)
		if err := errors.Join(e.appendKey(keys), e.appendTime(times)); err != nil {
			return nil, err
		}
	}
	if e.time != "" {
		set.Apply(option.MessageTime.IsValue(times))
	}
	return handle.EncodeBytes(e.topic, keys, texts, set)
}

func (e *encoder) appendKey(keys *table.Vector) error {
	switch at := e.tape.Member(0, e.key); {
	case e.key == "" || at >= 0 && e.tape.Nodes[at].Kind == tape.Null:
		keys.AppendAbsent()
	case at < 0:
		return fmt.Errorf("the record has no column %s for the key", e.key)
	default:
		keys.AppendText(e.tape.Text(at))
	}
	return nil
}

func (e *encoder) appendTime(times *table.Vector) error {
	if e.time == "" {
		return nil
	}
	at := e.tape.Member(0, e.time)
	if at < 0 {
		return fmt.Errorf("the record has no column %s for the time", e.time)
	}
	if err := e.converter.Append(times, &e.tape, at); err != nil {
		return fmt.Errorf("column %s: %w", e.time, err)
	}
	return nil
}
