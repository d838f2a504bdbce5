package kafka

// Passed returns the offset after the last one that Take has given or gone by,
// which counts transaction markers, or NoOffset.
func (c *Consumer) Passed(p Partition) int64 {
	found, err := c.client.Position(toConfluent(At([]Partition{p}, NoOffset)))
	if err != nil {
		return NoOffset
	}
	return max(int64(found[0].Offset), NoOffset)
}
