/ peachq's provider hooks, which make `:pq:kafka:alias:topic/ a table. kafka.q loads this on peachq alone.
/ A hook's first argument is the alias's name.

if[(::)~.kafka.i.global`.ffi.bind;system"l pq"];

/ peachq's own handle for each alias that it knows.
.kafka.i.default[`.kafka.i.registered;(`$())!`long$()]
.kafka.i.registering:`

.kafka.i.opened:{[alias;h]
  .kafka.i.closed[];
  .kafka.i.registering:alias;
  .kafka.i.registered[alias]:hopen`$":pq:kafka:",string alias;
  .kafka.i.registering:`;}

.kafka.i.closed:{[] hclose each .kafka.i.registered key[.kafka.i.registered]except exec alias from .kafka.conns[];}

.kafka.i.handleOf:{[alias]
  conns:0!.kafka.conns[];
  if[null h:first conns[`h]where alias=conns`alias;'"conn"];
  h}

.kafka.open:{[cfg;timeout;opts]
  if[null .kafka.i.registering;'"kafka open the alias with .kafka.hopen (`:pq:kafka:name;cfg)"];
  .kafka.i.registering}

.kafka.close:{[alias]
  .kafka.i.registered:(enlist alias)_ .kafka.i.registered;
  if[not alias=.kafka.i.registering;
    conns:0!.kafka.conns[];
    .kafka.hclose each conns[`h]where alias=conns`alias];}

.kafka.call:{[alias;text;sync] '"kafka an alias evaluates nothing"}

/ peachq asks for the columns before each select, and a topic whose tail is all bad must not stop one.
.kafka.bind:{[alias;topic] cols .kafka.i.sample[.kafka.i.handleOf alias;(topic;enlist[`ignore_errors]!enlist 1b)]}

.kafka.count:{[alias;topic] .kafka.i.handleOf alias; 0N}

.kafka.meta:{[alias;topic] .kafka.schema[.kafka.i.handleOf alias;topic]}

.kafka.upsert:{[alias;topic;rows] .kafka.append[.kafka.i.handleOf alias;topic;rows]; `$":pq:kafka:",string[alias],":",string[topic],"/"}

.kafka.set:{[alias;topic;rows] '"kafka a topic is append-only: use upsert"}

/ A hook cannot see the caller's locals, so .kafka.qsql only records the query and returns no result.
/ peachq then calls .kafka.get, which fetches what that query needs, and evaluates the query itself.
.kafka.i.query:()

.kafka.qsql:{[alias;columns;tree] .kafka.i.query:(alias;tree 0;1_tree;.kafka.i.atTopLevel[]);}

.kafka.get:{[alias;topic]
  query:.kafka.i.query;
  .kafka.i.query:();
  h:.kafka.i.handleOf alias;
  $[(alias;topic)~2#query,(::;::);.kafka.i.fetch[h;topic;query 2;{[top;name] top or"."=first string name}query 3];.kafka.read[h;topic]]}

/ Whether the query was typed outside any function. Inside one, a name in it may be a local, not a global.
.kafka.i.atTopLevel:{[] all{[frame] (frame like"*kafka_peachq.q:*")or frame like"*(.Q.trp)"} each -1_.Q.trp[{[e] 'e};"";{[e;frames] frames}]}

/ peachq's iasc missorts some long vectors.
.kafka.i.order:{[t] .kafka.i.call[`order;enlist t]}

/ peachq has no `p#, and its set enumerates. That set can return as usual from a write that
/ failed, as on a full disk, so each column is read back.
.kafka.i.splay:{[work;folder;t;parted]
  isSimple:{[column] $[0h=type column;all 10h=type each column;type[column]within 1 19h]};
  if[count nested:where not isSimple each flip t;'"peachq saves only atoms and strings, and column ",string[first nested]," holds something else"];
  (hsym`$folder;hsym`$work,"/sym")set t;
  isWritten:{[folder;name;column] $[count column;column~;{[read] 0=count read}]get hsym`$folder,string name}folder;
  if[not all isWritten'[`.d,cols t;enlist[cols t],value flip t];'"it does not read back as it was written: is the disk full?"];}
