package q_test

import "testing"

func TestReconnectLosesAndRepeatsNothing(t *testing.T) {
	each(t, 1, map[string]string{
		"auto": opt("commit", "`auto"), "manual": opt("commit", "`manual"), "groupless": opt("group", "0b"),
	}, func(d *desk, opts string) {
		d.put(numbered(0, 2)...)
		d.Do("seen:`long$()", "new:"+opt("client.id", "`other"), "inside:\"\"")
		d.Do(".kafka.sub[h;T;({[msgs] `seen set seen,msgs`offset;`inside set @[.kafka.reconnect[h];new;{[e] e}]};" + opts + ")]")
		d.awaitRows("seen", 2)
		d.Match("1b", `inside like "*inside a target*"`)
		d.Signals(".kafka.reconnect[h;"+opt("group.id", "`other")+"]", "group.id", "cannot change")
		d.Signals(".kafka.reconnect[h;"+opt("no.such", "`x")+"]", "no.such")
		d.Do(".kafka.pub[h;T;`;\"queued\"]", ".kafka.reconnect[h;new]", ".kafka.pub[h;T;`;\"later\"]")
		d.awaitRows("seen", 4)
		d.Match("til 4", "seen")
	})
}

func TestTransactionsGoOnAfterReconnect(t *testing.T) {
	d := withTransactions(open(t, 1))
	d.put(numbered(0, 2)...)
	d.forward("")
	d.requireForwarded(2)
	d.Do(".kafka.reconnect[h;" + opt("client.id", "`other") + "]")
	d.put(numbered(2, 5)...)
	d.requireForwarded(5)
}
