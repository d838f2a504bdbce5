package decode

import "github.com/qkafka/qkafka/table"

// RawResult is the Result for a target that takes messages undecoded. Only the
// option tombstones applies to them.
func RawResult(ms *table.Messages, tombstones string) *Result {
	result := &Result{Taken: ms.Len()}
	keep, err := keepsTombstone(tombstones)
	source := make([]int32, 0, ms.Len())
	for i := range ms.List {
		switch {
		case keep || ms.List[i].ValueLen >= 0:
			source = append(source, int32(i))
		case err != nil:
			result.Rejects = append(result.Rejects, Reject{i, locate(err, ms, i)})
		default:
			result.Tombstones = append(result.Tombstones, i)
		}
	}
	result.Parts = []Part{RawPart(ms, source)}
	return result
}

// RawPart returns the messages at the indexes in source, undecoded. The indexes
// must ascend, with no repeats.
func RawPart(ms *table.Messages, source []int32) Part {
	if len(source) < ms.Len() {
		chosen := &table.Messages{Topic: ms.Topic, Bytes: ms.Bytes}
		for _, i := range source {
			chosen.List = append(chosen.List, ms.List[i])
		}
		ms = chosen
	}
	return Part{Rows: Raw(ms), Source: source}
}
