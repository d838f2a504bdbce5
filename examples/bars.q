/ One-minute bars from trades, each published exactly once however often this is killed.
/ Usage: q examples/bars.q HOST:PORT TRADES BARS [DEAD], from the root of the checkout.
/ TRADES is a topic of JSON with time, sym, px and size, in which each sym keeps to one partition.
/ A message that does not decode is copied to the topic DEAD. Without DEAD, it holds TRADES.
\l build/kafka.q

source:`$.z.x 1
sink:`$.z.x 2
name:`$"bars-",string sink

/ With the same transactional.id, a new process fences the one before it. With the same
/ group.instance.id, it takes that one's partitions at once.
h:.kafka.hopen (`:pq:kafka:bars;`bootstrap.servers`group.id`group.instance.id`transactional.id!(`$.z.x 0;name;name;name))

/ A restart is always safe, so it is the answer to a failed transaction.
.kafka.errcb:{[h;code;reason] -2 string[code],": ",reason`error; if[code in `target`delivery;exit 1];}

/ The only state: the trades of each partition's open minute. Their offsets are not
/ committed, so after a restart they are read again.
pending:()

/ A minute closes when its partition has a trade of a later one, and a late trade goes into
/ the open minute. No clock is involved, so a replay gives the same bars.
onTrades:{[rows;rejects;misc]
  trades:update start:"p"$maxs "j"$0D00:01 xbar time by partition from $[count pending;pending,rows;rows];
  trades:update closed:start<max start by partition from trades;
  done:select from trades where closed;
  if[count done;.kafka.transact[h;publish[done;]]];
  `pending set cols[rows]#select from trades where not closed;}

publish:{[done;unused]
  bars:select open:first px,high:max px,low:min px,close:last px,volume:sum size by start,sym from done;
  .kafka.append[h;(sink;(enlist`keycol)!enlist`sym);0!bars];
  .kafka.commit[h;done]}

opts:`commit`types`meta!(`manual;`time`sym`px`size!"psfj";`topic`partition`offset)
if[3<count .z.x;opts[`dead_letter]:`$.z.x 3]
.kafka.sub[h;source;(onTrades;opts)]

/ A script has no event loop, so it polls.
while[1b;.kafka.poll[h;1000]]
