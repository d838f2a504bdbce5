// Package handle is the Go API, which q, C and the command all use. An [Alias]
// publishes, reads and subscribes.
//
// A Go program calls [New], then [Alias.PublishTable], [Alias.ReadTable], or
// [Alias.SubscribeFunc] and [Alias.Run]. A host with its own event loop calls
// [Open], and takes events with [Alias.Begin] and [Alias.Next]. Either way, a
// batch is processed on the caller's goroutine.
//
// Cancelling a call's context ends its wait. A request that has been sent, such
// as a commit, may still take effect. Whatever the context, the alias's timeout
// bounds the wait for a broker that makes no progress.
package handle
