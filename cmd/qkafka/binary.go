package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/qkafka/qkafka/format/arrow"
	"github.com/qkafka/qkafka/format/arrowipc"
	"github.com/qkafka/qkafka/format/text"
	"github.com/qkafka/qkafka/handle"
)

// binaryWriter writes typed rows under one schema. Close completes the output, and Abort
// leaves it so that no reader takes it for complete.
type binaryWriter interface {
	text.Writer
	Close() error
	Abort()
}

// binaryFormats are the formats of read that are not text. Each function sets what its
// format needs in the request, such as a Survey, which gives every chunk the same columns.
var binaryFormats = map[string]func(io.Writer, *handle.ReadRequest) (binaryWriter, error){
	"arrow": func(out io.Writer, request *handle.ReadRequest) (binaryWriter, error) {
		var stream arrow.Stream
		request.Survey = &stream
		return arrowipc.NewWriter(out, &stream), nil
	},
	"parquet": newParquetOutput,
}

// binaryCopier prepares a request for one of binaryFormats, and returns what writes its read.
func binaryCopier(ctx context.Context, format string, request *handle.ReadRequest, progress func(int, float64)) (func(*handle.Read) error, error) {
	if isTerminal(os.Stdout) {
		return nil, fmt.Errorf("--format %s is binary: redirect the output to a file or a pipe", format)
	}
	request.AsSent = false
	w, err := binaryFormats[format](stdout(), request)
	return func(read *handle.Read) error {
		err := read.CopyTo(ctx, w, progress)
		if err == nil || request.Follow && errors.Is(err, context.Canceled) {
			return w.Close()
		}
		w.Abort()
		return err
	}, err
}
