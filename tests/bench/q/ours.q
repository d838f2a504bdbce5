/ qkafka from q, and the row-by-row q that it is measured against. The harness
/ names one mode on the command line; process.go has its protocol.

/ Into a pipe, -1 may hold its text until the statement ends.
.bench.out:hopen `:/dev/stdout
/ Tell the harness that a point is reached, and wait while it measures.
.bench.mark:{[name] .bench.out name,"\n"; read0 0;}
.bench.text:{[name] getenv `$"BENCH_",name}
.bench.number:{[name] "J"$.bench.text name}
.bench.die:{[why] -2 why; exit 1}

.bench.mark "host";
@[system;"l build/kafka.q";.bench.die];

/ A held batch would otherwise leave the run waiting.
.kafka.errcb:{[h;code;reason] .bench.die string[code],": ",reason`error}

.bench.topic:`$.bench.text "TOPIC"
.bench.openers:.bench.number "OPENERS"
.bench.types:`time`sym`px`size`bid`ask`id!"psfjffj"
.bench.typed:(enlist `types)!enlist .bench.types
.bench.readColumns:`topic`partition`offset`msgtime`msgkey
.bench.open:{[] .kafka.hopen (`:pq:kafka:bench;(!) . "S= " 0: .bench.text "CFG")}

.bench.rows:0
.bench.checksum:0
.bench.opensAt:.bench.number["OPEN_NS"]+"j"$1970.01.01D00:00:00.000000000
.bench.weights:{[names] (`$names)!("j"$first each names)+count each names} " " vs .bench.text "SYMBOLS"

/ Add trades to the row count, and to the checksum of trade.go.
.bench.tally:{[t]
  bySym:count each group t`sym;
  nanos:sum ("j"$t`time)-.bench.opensAt;
  cents:sum "j"$100*t[`px]+(2*t`bid)+4*t`ask;
  .bench.checksum+:nanos+cents+sum[t`id]+(3*sum t`size)+sum value[bySym]*.bench.weights key bySym;
  .bench.rows+:count t;}

/ Poll until n more messages have been delivered, and return how many were.
.bench.receive:{[h;n] got:0; while[got<n; got:got+.kafka.poll[h;1000]]; got}
.bench.join:{[h;target] .kafka.sub[h;.bench.topic;target]; .bench.receive[h;.bench.openers]}

/ Subscribe, and time all that follows the openers.
.bench.consume:{[h;target]
  left:.bench.number["ROWS"]-.bench.join[h;target];
  .bench.mark "start";
  .bench.receive[h;left];
  .bench.mark "stop";}

.bench.function:({[rows;rejects;misc] .bench.tally rows};.bench.typed)
.bench.land:{[h;opts] .bench.consume[h;(`trade;opts)]; .bench.tally trade}

/ The same typed columns from .j.k, with the casts done a batch at a time. They
/ avoid update, which on peachq makes symbols hundreds of times more slowly.
.bench.parse:{[msgs]
  t:.j.k each "c"$'msgs`data;
  flip key[.bench.types]!("P"$-1_'t`time;"S"$t`sym;t`px;"j"$t`size;t`bid;t`ask;"j"$t`id)}

.bench.read:{[h] .kafka.read[h;(.bench.topic;.bench.typed)]}

/ Load the trades, then time their delivery by send[h;topic;rows].
.bench.publish:{[h;send]
  t:key[.bench.types]#.bench.read h;
  topic:`$.bench.text "OUT";
  send[h;topic;.bench.openers#t];
  .kafka.flush[h;60000];
  t:.bench.openers _ t;
  .bench.mark "start";
  send[h;topic;t];
  .kafka.flush[h;60000];
  .bench.mark "stop";}

.bench.window:{[h;start]
  span:start+0,.bench.number["WIDTH"]-1;
  .kafka.select[h;(.bench.topic;.bench.typed);((=;`partition;0);(within;`offset;span));0b;()]}

.bench.mode.consume:{[h] .bench.consume[h;.bench.function]}
.bench.mode.table:{[h] .bench.land[h;.bench.typed]}
.bench.mode.land:{[h] .bench.land[h;`types`meta!(.bench.types;.bench.readColumns)]}
.bench.mode.raw:{[h] .bench.consume[h;{[msgs] .bench.tally .bench.parse msgs}]}
.bench.mode.publish:{[h] .bench.publish[h;{[h;topic;t] .kafka.append[h;topic;t]}]}
.bench.mode.pubeach:{[h] .bench.publish[h;{[h;topic;t] .kafka.pub[h;topic;`;] each .j.j each t}]}

/ Pass each batch on. A checkpoint waits for what targets have published, and for their transactions.
.bench.pipe:{[h;commit]
  target:{[h;out;rows;rejects;misc] .kafka.append[h;out;rows]}[h;`$.bench.text "OUT"];
  left:.bench.number["ROWS"]-.bench.join[h;(target;`types`commit!(.bench.types;commit))];
  .kafka.checkpoint h;
  .bench.mark "start";
  .bench.receive[h;left];
  .kafka.checkpoint h;
  .bench.mark "stop";}

.bench.mode.pipeline:{[h] .bench.pipe[h;`auto]}
.bench.mode.transaction:{[h]
  cfg:(!) . "S= " 0: .bench.text["CFG"]," transactional.id=",.bench.text "OUT";
  .bench.pipe[.kafka.hopen (`:pq:kafka:bench;cfg);`transaction]}

/ Time the call that follows the topic into an empty table, and all of its rows.
.bench.replay:{[h;follow]
  `trade set flip key[.bench.types]!{[letter] letter$()} each value .bench.types;
  .bench.mark "start";
  follow[h];
  .bench.receive[h;.bench.number "ROWS"];
  .bench.mark "stop";
  .bench.tally trade}

.bench.mode.replay:{[h] .bench.replay[h;{[h] .kafka.sub[h;.bench.topic;(`trade;(enlist`group)!enlist 0b)]}]}

/ The day ends twelve hours from now, so it has every message and is never saved.
.bench.mode.rdb:{[h]
  .bench.replay[h;{[h] .kafka.rdb[h;(enlist .bench.topic)!enlist`trade;`db`rollover!(.bench.text "DB";0D12:00:00+.z.p-"p"$.z.d)]}]}

.bench.mode.read:{[h]
  .bench.read h;
  .bench.mark "start";
  t:.bench.read h;
  .bench.mark "stop";
  .bench.tally t}

.bench.mode.window:{[h]
  firsts:"J"$" " vs .bench.text "FIRSTS";
  .bench.window[h;0];
  .bench.mark "start";
  windows:.bench.window[h] each firsts;
  .bench.mark "stop";
  .bench.tally each windows}

/ Time query[h;constraints] for the trades of some symbols.
.bench.wanted:{[h;query]
  constraints:enlist(in;`sym;enlist`$" " vs .bench.text "WANTED");
  .bench.mark "start";
  t:query[h;constraints];
  .bench.mark "stop";
  .bench.tally t}

.bench.mode.pushed:{[h] .bench.wanted[h;{[h;constraints] .kafka.select[h;(.bench.topic;.bench.typed);constraints;0b;()]}]}
.bench.mode.sniffed:{[h] .bench.wanted[h;{[h;constraints] .kafka.select[h;.bench.topic;constraints;0b;()]}]}
.bench.mode.afterwards:{[h] .bench.wanted[h;{[h;constraints] ?[.bench.read h;constraints;0b;()]}]}

.bench.minute:{[h;start]
  .kafka.read[h;(.bench.topic;`types`msgtime`until`lateness!(.bench.types;start;start+0D00:00:59.999;1000))]}

.bench.mode.minute:{[h]
  starts:1970.01.01D00:00:00+1000000*"J"$" " vs .bench.text "STARTS";
  .bench.minute[h;first starts];
  .bench.mark "start";
  windows:.bench.minute[h] each starts;
  .bench.mark "stop";
  .bench.tally each windows}

/ Run the requests of qkafka ingest until n rows have come. ingest.go has the protocol.
.bench.serve:{[link;n] while[.bench.rows<n; .bench.result:value link .bench.result]}
.bench.take:{[name;rows] .bench.tally rows}

.bench.mode.ingest:{[h]
  `trade set flip key[.bench.types]!{[letter] letter$()} each value .bench.types;
  link:hopen `$":",.bench.text "RELAY";
  .bench.result:0b;
  .bench.serve[link;.bench.openers];
  .bench.mark "start";
  .bench.serve[link;.bench.number "ROWS"];
  .bench.mark "stop";}

.bench.mode.idle:{[h]
  .bench.join[h;.bench.function];
  .bench.mark "start";
  end:.z.p+1000000*.bench.number "IDLE_MS";
  while[.z.p<end; .kafka.poll[h;1000]];
  .bench.mark "stop";}

/ Report the mean time of f.
.bench.time:{[name;times;f] start:.z.p; do[times;f[]]; -1 name," ",string("j"$.z.p-start)div times;}

.bench.mode.calls:{[h]
  .kafka.hclose h;
  .bench.to:`$.bench.text "OUT";
  .bench.message:.bench.text "MESSAGE";
  .bench.mark "start";
  .bench.time["open-and-publish";1;{.bench.h:.bench.open[]; .bench.h(.bench.to;::;.bench.message)}];
  .bench.time["sync-publish";.bench.number "SYNCS";{.bench.h(.bench.to;::;.bench.message)}];
  .bench.time["publishes-and-flush";1;{
    .bench.time["publish";.bench.number "PUBLISHES";{.kafka.pub[.bench.h;.bench.to;::;.bench.message]}];
    .kafka.flush[.bench.h;60000]}];
  .bench.time["first-row";1;{
    .kafka.sub[.bench.h;.bench.topic;(.bench.function 0;`types`commit!(.bench.types;`manual))];
    .bench.receive[.bench.h;1]}];
  .bench.receive[.bench.h;.bench.number["ROWS"]-.bench.rows];
  .bench.time["commit";.bench.number "COMMITS";{.kafka.commit[.bench.h;([] topic:enlist .bench.topic; partition:enlist 0i; offset:enlist 0)]}];
  .bench.time["first-metadata";1;{.kafka.metadata .bench.h}];
  .bench.time["metadata";1;{if[.bench.number["TOPICS"]>count .kafka.metadata .bench.h;'"topics are missing"]}];
  / Only some rows were committed, and the close says so.
  .kafka.errcb:{[h;code;reason]};
  .bench.time["close";1;{.kafka.hclose .bench.h}];
  .bench.mark "stop";}

/ Each batch replaces some of the last rows, and deletes the first that are left.
.bench.mode.changes:{[h]
  n:.bench.number "ROWS";
  `order set([id:til n] px:n#1f; size:n#1);
  .bench.changed:([] id:n-1+til .bench.number "UPSERTS"; px:2f; size:2);
  .bench.gone:til .bench.number "DELETES";
  .bench.mark "start";
  .bench.time["upsert";.bench.number "BATCHES";{`order upsert .bench.changed}];
  .bench.time["change";.bench.number "BATCHES";{
    changes:`keycols`truncate`deletes`unchanged!(enlist`id;0b;([] id:.bench.gone);());
    `order upsert .kafka.i.applyChanges[`order;.bench.changed;changes];
    .bench.gone+:count .bench.gone}];
  .bench.mark "stop";
  .bench.rows:count order}

.bench.main:{[mode]
  h:.bench.open[];
  get[`$".bench.mode.",mode] h;
  -1 "rows ",string .bench.rows;
  -1 "checksum ",string .bench.checksum;}

@[.bench.main;first .z.x;.bench.die];
exit 0
