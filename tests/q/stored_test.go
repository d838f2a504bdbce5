package q_test

import (
	"testing"
)

// The recipe "Exactly once, with a checkpoint" wrote the file under release 0.1.0,
// after three messages of partition 0 and two of partition 1.
func TestASnapshotOfTheFirstReleaseStillRestores(t *testing.T) {
	d := open(t, 2)
	d.put(numbered(0, 3)...)
	d.broker.Produce(d.topic, 1, numbered(3, 6)...)
	d.put(numbered(6, 7)...)
	d.Do("saved:-9!read1`:tests/q/testdata/snapshot_0.1.0", "trade:select n from saved 0",
		".kafka.sub[h;T;(`trade;`group`start!(0b;update topic:T from saved 1))]")
	d.awaitRows("trade", 7)
	d.Match("(til 7;0)", "(trade[`n]iasc trade`n;count errs)")
}

func TestRDBRefusesTheFilesOfALaterRelease(t *testing.T) {
	t.Parallel()
	for name, path := range map[string]string{"day": "/2024.03.01/trade/.kafka", "start": "/.kafka$/start"} {
		t.Run(name, func(t *testing.T) {
			d := openRDB(t)
			d.putHours(d.topic, 1, 25)
			d.Do("start[one;upTo D]")
			d.Eventually("1=count live")
			d.Do("file:hsym`$db,\""+path+"\"", "state:-9!read1 file")
			d.Match("1", "state`version")

			d.Do("file 1: -8!state,(1#`version)!1#2")
			d.Signals("start[one;upTo D+1]", path, "version 2, from a later release")
			d.Do("file 1: -8!state", "start[one;upTo D+1]")
			d.Eventually("2=count live")
			d.Match("(1#1;1#25)", "ns[D+0 1;`trade]")
		})
	}
}
