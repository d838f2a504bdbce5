/ kafka.q: Kafka as tables. docs/q.md is the reference.
/ The library does the work. Here is only what must be q: running targets and callbacks.
/ The other parts are beside this file, and each is loaded at the end.

/ A global's value, or :: if it has none. Some hosts look among the caller's locals first,
/ so wherever a user's name is resolved, the locals have names that no user would choose.
.kafka.i.global:{[qkafkaName] @[get;qkafkaName;{[e] ::}]}

/ Sets a name unless it has a value, so that a reload keeps settings, callbacks and state.
.kafka.i.default:{[name;initial] if[(::)~.kafka.i.global name;name set initial];}

/ The ms that a call waits for a broker which does not answer.
.kafka.i.default[`.kafka.TIMEOUT;5000]

/ The messages of each partition that .kafka.schema samples.
.kafka.i.default[`.kafka.SAMPLE;100]

/ Called with each error that happens outside any call, and so cannot be signalled.
/ @param code (symbol) decode, target, schema, commit, delivery, gap, clock, save, rebalance, registry or kafka
/ @param reason (dict) topic, partition, offset and error
.kafka.i.default[`.kafka.errcb;{[h;code;reason] -2 "kafka ",string[code]," ",reason`error;}]

/ Called with librdkafka's statistics, as JSON, every statistics.interval.ms.
.kafka.i.default[`.kafka.statcb;{[h;json]}]

/ Loading the library

.kafka.i.onKdb:.z.K>=3

.kafka.i.absolute:{[path] $["/"=first path;path;(raze system"cd"),"/",path]}

/ The folder of the file that defined a lambda, with its final slash.
.kafka.i.folderOf:{[f]
  path:first -3#value f;
  path:.kafka.i.absolute $[10h=type path;path;""];
  (1+last where "/"=path)#path}

.kafka.i.folder:.kafka.i.folderOf .kafka.i.default

/ The library is beside this file, or else where make install puts it.
.kafka.i.findLibrary:{[]
  paths:$[count named:getenv`QKAFKA_LIB;enlist named;.kafka.i.folder,/:("libqkafka.so";"../../lib/libqkafka.so")];
  found:paths where {[path] -11h=type key hsym`$path} each paths;
  if[not count found;'"kafka libqkafka.so not found - set QKAFKA_LIB to its path or install it; looked for ",", " sv paths];
  .kafka.i.absolute first found}

/ Each loader returns a function from request bytes to reply bytes.
.kafka.i.loadOnKdb:{[path]
  library:hsym`$$[path like "*.so";-3_path;path];
  (library 2:(`qk_kdb_watch;1))[];
  library 2:(`qk_kdb_call;1)}

.kafka.i.loadOnPeachq:{[path]
  call:.ffi.bind[(`$path),`qk_q_call;"Xj";"j"];
  take:.ffi.bind[(`$path),`qk_q_take;"Xj";" "];
  {[call;take;request]
    size:call(request;count request;::);
    if[size<0;'"kafka the library cannot be used in a child of fork"];
    reply:size#enlist 0x00;  / peachq repeats a list far faster than an atom
    if[size;take(reply;size;::)];
    reply}[call;take]}

/ The first value of .kafka.i.enter. It loads the library and replaces itself.
/ If loading fails, each call tries again and signals why.
.kafka.i.load:{[request]
  path:.kafka.i.findLibrary[];
  loader:$[.kafka.i.onKdb;.kafka.i.loadOnKdb;.kafka.i.loadOnPeachq];
  .kafka.i.enter:@[loader;path;{[path;e] '"kafka ",path," (QKAFKA_LIB) cannot be loaded: ",e}path];
  .kafka.i.enter request}

.kafka.i.default[`.kafka.i.enter;.kafka.i.load]

.kafka.i.call:{[operation;arguments]
  if[not count reply:.kafka.i.enter -8!(operation;.kafka.TIMEOUT),arguments;:(::)];
  reply:-9!reply;
  if[not reply 0;'reply 1];
  reply 1}

/ Flushes h. kdb+ buffers async messages, and the library must see them before a later call.
.kafka.i.flushHandle:$[.kafka.i.onKdb;{[h] if[type[h]in -5 -6 -7h;if[0<sum 0,.z.W h:abs"i"$h;neg[h][]]];};{[h]}]

/ Calls the library after all that was sent on h.
.kafka.i.send:{[operation;arguments] .kafka.i.flushHandle first arguments; .kafka.i.call[operation;arguments]}

/ Calls the library after all that was sent on any alias's handle, since a target may publish on any.
.kafka.i.sendAll:$[.kafka.i.onKdb;
  {[operation;arguments]
    if[0<sum 0,raze value .z.W;.kafka.i.flushHandle each exec h from .kafka.conns[]];
    .kafka.i.call[operation;arguments]};
  .kafka.i.call]

/ Unpacks rows from the library: a table, or (names;columns;indexes of the padded columns).
/ The library appends :: to a column of dictionaries, so that q does not turn it into a table.
.kafka.i.rows:{[sent]
  if[(98h=type sent)or not count sent;:sent];
  padded:til[count sent 0]in sent 2;
  flip sent[0]!{[column;padded] $[padded;-1_column;column]}'[sent 1;padded]}

/ The library calls this during a slow sync publish. Every call carries .kafka.TIMEOUT, so an empty one will do.
.kafka.i.sendTimeout:{[unused] .kafka.i.call[`timeout;()]}

/ Aliases

/ @return (string) librdkafka's version
.kafka.version:{[] .kafka.i.call[`version;()]}

/ Open an alias. Opening one that is open closes it first.
/ @param spec (list) (`:pq:kafka:name;cfg), where cfg maps librdkafka's keys to symbols or strings
/ @return (int) the handle
/ @throws kafka a key or value of cfg is bad
.kafka.hopen:{[spec]
  if[not(0h=type spec)and 2=count spec;'"type .kafka.hopen takes (`:pq:kafka:name;cfg)"];
  alias:.kafka.i.call[`check;spec];
  conns:0!.kafka.conns[];
  {[h] @[.kafka.hclose;h;{[e] -2 e;}]} each conns[`h] where alias=conns`alias;
  opened:.kafka.i.call[`open;()];
  h:"i"$@[hopen;(opened 1;5000);{[e] 0Ni}];
  .kafka.i.call[`attach;(opened 0;h)];
  .kafka.i.dropTargets h;
  .kafka.i.hookExit[];
  .kafka.i.opened[alias;h];
  h}

/ Close an alias: deliver what is queued, commit what targets accepted, and leave the group.
/ @throws kafka it is closed, but some messages were not delivered or the last commit failed
.kafka.hclose:{[h]
  closed:.kafka.i.send[`close;enlist h];
  hclose abs h;
  .kafka.i.closed[];
  .kafka.i.run each closed 0;
  if[count closed 1;'closed 1];}

/ @return (table) the open aliases, keyed by handle
.kafka.conns:{[] .kafka.i.call[`conns;()]}

/ Called after an alias opens or closes. kafka_peachq.q replaces these.
.kafka.i.opened:{[alias;h]}
.kafka.i.closed:{[]}

/ Our .z.exit. The user's handler runs first, since it may publish.
/ Its errors are trapped, because they would suspend the exit.
.kafka.i.exit:{[before;code]
  if[not(::)~before;@[before;code;{[e] -2 "kafka .z.exit signalled '",e;}]];
  .kafka.i.sendAll[`exit;()];}

.kafka.i.hookExit:{[]
  before:.kafka.i.global`.z.exit;
  if[not before~.kafka.i.exitHook;`.z.exit set .kafka.i.exitHook:.kafka.i.exit before];}

.kafka.i.default[`.kafka.i.exitHook;0b]

/ Publishing

/ Queue one message, or one for each item of data.
/ @param topic (symbol) or (topic;opts), with opts from partition, headers, msgtime and wait
/ @param msgkey (any) a string, bytes or a symbol; :: for none; or a list as long as data
/ @param data (any) a string or bytes; :: for a tombstone; or a list of those
.kafka.pub:{[h;topic;msgkey;data] .kafka.i.send[`pub;(h;topic;msgkey;data)]}

/ Queue each row of a table as a message, by default a JSON object.
/ @param topic (symbol) or (topic;opts), with .kafka.pub's opts and keycol, timecol and encode
.kafka.append:{[h;topic;rows] .kafka.i.send[`append;(h;topic;rows)]}

/ Merge cfg over the alias's own and connect again, keeping subscriptions, positions and queued messages.
/ @throws kafka the new cfg is refused or cannot log in, and the alias is as it was
.kafka.reconnect:{[h;cfg] .kafka.i.send[`reconnect;(h;cfg)]}

/ Wait up to ms for every queued message to be delivered.
/ @throws kafka some are still queued, or some have failed since the last flush
.kafka.flush:{[h;ms] .kafka.i.send[`flush;(h;ms)]}

/ Take the messages that have failed, with their errors, for resending.
.kafka.undelivered:{[h] .kafka.i.rows .kafka.i.send[`undelivered;enlist h]}

/ Call f[], and commit what it publishes on h and gives to .kafka.commit in one Kafka transaction.
/ @return (any) f's result
/ @throws what f signals, or kafka if the transaction failed
.kafka.transact:{[h;f]
  if[not .kafka.i.isFunction f;'"type .kafka.transact takes a handle and a function"];
  .kafka.i.sendAll[`begin;enlist h];
  result:@[f;::;{[e] .kafka.i.sendAll[`end;enlist 0b];'e}];
  .kafka.i.sendAll[`end;enlist 1b];
  result}

/ Offsets and metadata

/ Commit what a target has processed, once what it published is delivered, and wait for the broker.
/ @param processed (any) rows with topic, partition and offset, or the misc of a batch from one partition
.kafka.commit:{[h;processed]
  place:`topic`partition`offset;
  if[.Q.qt processed;if[all place in cols processed;processed:flip place#flip 0!processed]];
  .kafka.i.sendAll[`commit;(h;processed)]}

/ Follow partitions by hand, outside the group.
/ @param parts (any) a dictionary of topic to partitions, a table of topic, partition and perhaps offset, or :: for none
.kafka.assign:{[h;parts] .kafka.i.call[`assign;(h;parts)]}

/ @return (table) topic partition committed position low high lag, for the assigned partitions
.kafka.offsets:{[h] .kafka.i.call[`offsets;enlist h]}

/ @return (table) topic partition offset topicid: where to start so as to get exactly the rows not yet accepted
.kafka.checkpoint:{[h] .kafka.i.call[`checkpoint;enlist h]}

/ @return (table) topic partition leader replicas low high, for every topic
.kafka.metadata:{[h] .kafka.i.call[`metadata;enlist h]}

/ @return (table) group state protocol member client host topic partitions, for every consumer group
.kafka.groups:{[h] .kafka.i.call[`groups;enlist h]}

.kafka.i.loadPart:{[name]
  back:raze system"cd";
  system"cd ",.kafka.i.folder;
  @[system;"l ",name;{[back;e] system"cd ",back;'e}back];
  system"cd ",back;}

.kafka.i.loadPart each ("kafka_table.q";"kafka_changes.q";"kafka_upsert.q";"kafka_sub.q";"kafka_read.q";"kafka_narrow.q";"kafka_select.q";"kafka_save.q";"kafka_rdb.q");
if[not .kafka.i.onKdb;.kafka.i.loadPart"kafka_peachq.q"];

/ The first call may come from peach, where the library cannot be loaded.
@[.kafka.version;::;{[e]}];
