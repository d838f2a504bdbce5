package read

import "github.com/qkafka/qkafka/decode"

// fold replaces a whole read's chunks of changes with the rows that they leave.
func (r *Read) fold() error {
	var parts []decode.Part
	var rejected []*Chunk
	for _, chunk := range r.chunks {
		parts = append(parts, chunk.part)
		if chunk.Rejects != nil {
			rejected = append(rejected, chunk)
		}
	}
	state, err := decode.State(parts)
	if err != nil {
		return err
	}
	state, err = r.stateFilter.Apply(state)
	if err != nil {
		return err
	}
	r.chunks = nil
	step := max(decode.BatchCells/max(len(state.Columns), 1), 1)
	for from := 0; from == 0 || from < state.Len(); from += step {
		r.chunks = append(r.chunks, &Chunk{Rows: state.Slice(from, min(from+step, state.Len()))})
	}
	for _, chunk := range rejected {
		r.chunks = append(r.chunks, &Chunk{Rows: state.Slice(0, 0), Rejects: chunk.Rejects, StoreIn: chunk.StoreIn})
	}
	return nil
}
