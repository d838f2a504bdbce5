/ The main job: publish trades, land them in a typed table, and recover from a bad message.
/ Usage: q examples/demo.q HOST:PORT, from the root of the checkout, with a topic called trades.
\l build/kafka.q

h:.kafka.hopen (`:pq:kafka:demo;`bootstrap.servers`group.id!(`$first .z.x;`demo))
.kafka.errcb:{[h;code;reason] -1 "errcb ",string[code],": ",reason`error;}

/ At its prompt, q takes rows by itself. A script has no event loop, so it polls.
pollUntil:{[done] do[300;if[done[];:(::)];.kafka.poll[h;100]];'"timed out"}

-1 "Publishing three trades, and subscribing the table trade to them.";
trade:([] time:`timestamp$(); sym:`symbol$(); px:`float$(); qty:`long$())
.kafka.append[h;`trades;([] time:2024.03.01D09:30:00+1000000*til 3; sym:`AAPL`MSFT`IBM; px:179.5 415.25 188.2; qty:100 250 75)]
.kafka.sub[h;`trades;`trade]
pollUntil {3=count trade}
show trade

-1 "\nPublishing a trade whose price is not a number, then a good one.";
.kafka.pub[h;`trades;`AAPL;("{\"time\":\"2024-03-01T09:30:01Z\",\"sym\":\"AAPL\",\"px\":\"n/a\",\"qty\":10}";
  "{\"time\":\"2024-03-01T09:30:02Z\",\"sym\":\"AAPL\",\"px\":179.75,\"qty\":20}")]
pollUntil {first exec paused from .kafka.subs h}
-1 "The topic is held, and nothing is dropped:";
show select topic,messages,paused from .kafka.subs h

-1 "\nSubscribing again with store_rejects brings the held batch again.";
.kafka.sub[h;`trades;(`trade;(enlist`store_rejects)!enlist 1b)]
pollUntil {4=count trade}
show trade
show select partition,offset,error from reject_errors

.kafka.hclose h
exit 0
