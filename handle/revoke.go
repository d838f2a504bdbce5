package handle

// IsRevoking reports whether the group is waiting to take partitions away. It waits for the
// Outputs of accepted batches, up to the timeout, so a host that keeps them pending should settle them.
func (a *Alias) IsRevoking() bool {
	_, subscriber := a.clients()
	return subscriber != nil && subscriber.IsRevoking()
}
