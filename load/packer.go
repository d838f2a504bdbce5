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

// packer makes messages of records.
type packer struct {
	alias     *handle.Alias
	topic     string
	options   *table.Dict
	key, time string // the columns, or ""
	// JSON is sent as it is. Other encodings need rows, and so a decoder.
	decoding *table.Dict // the decoder's options; nil for JSON
	decoder  *handle.Decoder

	scanner   json.Scanner
	tape      tape.Tape
	converter cell.Converter
}

func newPacker(alias *handle.Alias, topic string, reading records.Options, set *option.Set) (*packer, error) {
	p := &packer{alias: alias, topic: topic, options: set.Dict(), key: option.KeyColumn.Read(set, ""), time: option.TimeColumn.Read(set, "")}
	if option.Encode.Read(set, "json") != "json" {
		decoding := option.From(nil)
		if reading.Types != nil {
			decoding.Apply(option.Types.IsValue(reading.Letters))
		}
		p.decoding = decoding.Dict()
		return p, p.forgetTypes()
	}
	envelope := option.From(nil)
	envelope.Inherit(set, option.ToPartition.Option, option.Headers.Option)
	p.options = envelope.Dict()
	// With no rows, this only checks the options.
	none := table.New("pp", p.key, p.time)
	if p.key == p.time {
		none = table.New("p", p.key)
	}
	_, err := alias.EncodeRows(topic, none, set)
	return p, err
}

// rehearse keeps the packer from registering schemas until end is called, since
// types may still widen and the file may yet be refused.
func (p *packer) rehearse() (end func()) {
	options := p.options
	if given := option.From(options); option.Register.Read(given, false) {
		standIn := option.From(nil)
		standIn.Inherit(given, option.ToPartition.Option, option.Headers.Option, option.KeyColumn.Option, option.TimeColumn.Option)
		p.options = standIn.Dict()
	}
	return func() { p.options = options }
}

func (p *packer) forgetTypes() (err error) {
	if p.decoding != nil {
		p.decoder, err = handle.NewDecoder(p.decoding)
	}
	return err
}

// pack returns a outgoing that is fit to send, or names the line that is not.
func (p *packer) pack(batch *records.Batch) (*handle.Outgoing, error) {
	outgoing, err := p.messagesOf(batch)
	if err == nil {
		return outgoing, nil
	}
	for i, line := range batch.Lines {
		if _, err := p.messagesOf(batch.Slice(i, i+1)); err != nil {
			return nil, records.AtLine(line, err)
		}
	}
	return nil, err
}

func (p *packer) messagesOf(batch *records.Batch) (outgoing *handle.Outgoing, err error) {
	if p.decoder != nil {
		outgoing, err = p.encoded(batch.Records)
	} else {
		outgoing, err = p.asWritten(batch.Records)
	}
	if err != nil {
		return nil, err
	}
	return outgoing, p.alias.Check(outgoing)
}

func (p *packer) encoded(texts *table.Vector) (*handle.Outgoing, error) {
	ms := &table.Messages{}
	for i := range texts.Len() {
		ms.Append(table.Message{}, nil, texts.Bytes(i), nil)
	}
	result := p.decoder.Decode(ms)
	if len(result.Rejects) > 0 {
		reject := result.Rejects[0].Err
		return nil, fmt.Errorf("column %s: %w", reject.Column, reject.Err)
	}
	return p.alias.EncodeRows(p.topic, result.Parts[0].Rows, option.From(p.options))
}

func (p *packer) asWritten(texts *table.Vector) (*handle.Outgoing, error) {
	set := option.From(p.options)
	if p.key == "" && p.time == "" {
		return handle.EncodeBytes(p.topic, nil, texts, set)
	}
	keys, times := table.NewList(table.Char), table.NewVector(table.Timestamp)
	for i := range texts.Len() {
		p.tape.Reset(texts.Bytes(i))
		p.scanner.Value(&p.tape, 0, 0)
		if err := errors.Join(p.appendKey(keys), p.appendTime(times)); err != nil {
			return nil, err
		}
	}
	if p.time != "" {
		set.Apply(option.MessageTime.IsValue(times))
	}
	return handle.EncodeBytes(p.topic, keys, texts, set)
}

func (p *packer) appendKey(keys *table.Vector) error {
	switch at := p.tape.Member(0, p.key); {
	case p.key == "" || at >= 0 && p.tape.Nodes[at].Kind == tape.Null:
		keys.AppendAbsent()
	case at < 0:
		return fmt.Errorf("the record has no column %s for the key", p.key)
	default:
		keys.AppendText(p.tape.Text(at))
	}
	return nil
}

func (p *packer) appendTime(times *table.Vector) error {
	if p.time == "" {
		return nil
	}
	at := p.tape.Member(0, p.time)
	if at < 0 {
		return fmt.Errorf("the record has no column %s for the time", p.time)
	}
	if err := p.converter.Append(times, &p.tape, at); err != nil {
		return fmt.Errorf("column %s: %w", p.time, err)
	}
	return nil
}
