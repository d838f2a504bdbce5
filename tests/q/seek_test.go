package q_test

import "testing"

func TestSeekMovesARunningSubscription(t *testing.T) {
	each(t, 1, map[string][2]string{
		"beginning":  {"`beginning", "0 1 2 3 4"},
		"end":        {"`end", "1#4"},
		"time":       {"2024.01.01D02:00:00", "2 3 4"},
		"checkpoint": {"update offset:3 from .kafka.checkpoint h", "3 4"},
	}, func(d *desk, c [2]string) {
		d.putTimed(1, 0, 1, 2, 3)
		d.Do("trade:([] n:`long$())", ".kafka.sub[h;T;`trade]")
		d.awaitCommit(4)
		d.Do("delete from`trade", ".kafka.seek[h;T;"+c[0]+"]")
		d.put(`{"n":4}`)
		d.Eventually("4 in trade`n")
		d.Match(c[1], "trade`n")
		d.Match("0", "count errs")
	})
}

func TestSeekResumesAHeldTopicAndStoresThePosition(t *testing.T) {
	d := open(t, 1)
	d.put(poison, poison)
	d.Do(".kafka.sub[h;T;`trade]")
	d.awaitHold()
	d.Do(".kafka.seek[h;T;`end]")
	d.awaitCommit(2)
	d.deliver(message(`{"n":1}`))
	d.Match("1#1", "trade`n")
}

func TestSeekInsideATargetTakesEffectAfterItsBatch(t *testing.T) {
	d := open(t, 1)
	d.put(numbered(0, 2)...)
	d.Do("seen:()", ".kafka.sub[h;T;{[msgs] `seen set seen,msgs`offset;if[2=count seen;.kafka.seek[h;T;`beginning]]}]")
	d.Eventually("4=count seen")
	d.Match("0 1 0 1", "seen")
}

func TestSeekRefusesWhatItCannotDo(t *testing.T) {
	d := open(t, 1)
	d.Signals(".kafka.seek[h;T;`end]", "kafka", d.topic)
	d.Do(".kafka.sub[h;T;`trade]")
	d.Signals(".kafka.seek[h;T;`middle]", "beginning, end, a timestamp or a checkpoint")
	d.Signals(".kafka.seek[h;1;`end]", "type", "topic")
	d.Signals(".kafka.seek[99i;T;`end]", "conn")
}
