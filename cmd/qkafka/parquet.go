package main

import (
	"errors"
	"io"

	"github.com/qkafka/qkafka/format/parquet"
	"github.com/qkafka/qkafka/handle"
	"github.com/qkafka/qkafka/table"
)

// parquetOutput is the binaryWriter of one Parquet file, and the Survey of its read.
type parquetOutput struct {
	out  io.Writer
	file *parquet.Writer // nil until the first chunk has given the columns
}

func newParquetOutput(out io.Writer, request *handle.ReadRequest) (binaryWriter, error) {
	if request.Follow {
		return nil, errors.New("a Parquet file cannot be read until it ends, so --follow cannot write one: use qkafka ingest --format parquet, or --format arrow")
	}
	p := &parquetOutput{out: out}
	request.Survey, request.Check = p, parquet.Check
	return p, nil
}

// Add has nothing to learn, since a column's Parquet type follows from its q type.
func (*parquetOutput) Add(*table.Table) {}

func (*parquetOutput) Check(rows *table.Table) []table.Unwritable { return parquet.Check(rows) }

func (p *parquetOutput) Write(rows *table.Table) error {
	if len(rows.Columns) == 0 {
		return errors.New("no message gave a column, and a Parquet file needs one: give --template, or a message column in --meta")
	}
	if p.file == nil {
		p.file = parquet.NewWriter(p.out, rows)
	}
	return p.file.Write(rows, 0, rows.Len())
}

// Flush does nothing, so that a row group can be larger than a chunk.
func (*parquetOutput) Flush() error { return nil }

func (p *parquetOutput) Close() error { return p.file.Close() }

// Abort leaves out the footer, without which no reader opens the file.
func (*parquetOutput) Abort() {}
