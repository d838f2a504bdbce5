/ A topic as a table: reads, selects and schemas. kafka.q loads this.

/ Returns a chunk's rows, having stored its rejects.
.kafka.i.unpack:{[chunk] .kafka.i.keepRejects[chunk 1;chunk 2]; .kafka.i.rows chunk 0}

/ Decode payloads with no broker, to try options or to replay the rejects table.
/ @param payloads (any) a string or bytes, a list of them, or a table with a column bytes or data
/ @param opts (dict) the decoding options of .kafka.sub, or ::
.kafka.decode:{[payloads;opts] .kafka.i.unpack .kafka.i.call[`decode;(payloads;opts)]}

/ Gives each chunk of a read to f, and returns f's results.
.kafka.i.eachChunk:{[h;spec;settings;f]
  id:.kafka.i.send[`read;(h;spec;settings)];
  run:{[f;id]
    results:enlist(::);
    while[not(::)~chunk:.kafka.i.call[`chunk;enlist id];
      if[count chunk;results,:enlist f .kafka.i.unpack chunk]];
    1_results};
  @[run f;id;{[id;e] .kafka.i.call[`stop;enlist id];'e}id]}

/ A large result comes as tables of one column each, and a very large column as several.
.kafka.i.read:{[h;spec;settings]
  pieces:.kafka.i.eachChunk[h;spec;settings;{[rows] rows}];
  .kafka.i.join pieces where 98h=type each pieces}

/ Read a topic as far as it has been written at the call.
/ @param spec (symbol) a topic, or (topic;opts)
/ @throws kafka a message does not decode, an option is bad, or the topic does not exist
.kafka.read:{[h;spec] .kafka.i.read[h;spec;::]}

/ Give the rows of .kafka.read to f a batch at a time, in constant memory.
/ @return (long) the number of rows
.kafka.chunks:{[h;spec;f]
  if[not .kafka.i.isFunction f;'"type f must be a function of one argument"];
  sum 0,.kafka.i.eachChunk[h;spec;enlist[`chunked]!enlist 1b;{[f;rows] if[count rows;f rows];count rows}f]}

.kafka.i.sample:{[h;spec] .kafka.i.read[h;spec;enlist[`sample]!enlist .kafka.SAMPLE]}

/ The meta of a read, from the last .kafka.SAMPLE messages of each partition.
.kafka.schema:{[h;spec] meta .kafka.i.sample[h;spec]}

/ A functional select on a topic, which fetches and builds only what it needs.
/ The arguments after spec are those of ?[t;constraints;by;columns].
.kafka.select:{[h;spec;constraints;groups;columns]
  query:(constraints;groups;columns);
  {[qkafkaRows;qkafkaQuery] ?[qkafkaRows;qkafkaQuery 0;qkafkaQuery 1;qkafkaQuery 2]}[.kafka.i.fetch[h;spec;query;{[name] 1b}];query]}

/ The rows and columns that a query could use.
/ @param query (list) (constraints;by;columns) and any later arguments of ?
/ @param meansGlobal (function) whether a name in the query means the global of that name
.kafka.i.fetch:{[h;spec;query;meansGlobal]
  names:distinct .kafka.i.names query;
  only:$[count query 2;distinct names,`$first each "." vs/:string names;::];
  / Row numbers count from the start of the topic.
  leading:$[`i in names;();.kafka.i.simpleConstraints[meansGlobal]query 0];
  narrow:.kafka.i.narrow/[(`$())!();leading];
  t:.kafka.i.read[h;spec;`only`narrow!(only;narrow)];
  if[not count narrow;:t];
  / A name that we took for a global has turned out to be a column.
  if[any(raze .kafka.i.names each leading[;3])in cols t;:.kafka.i.read[h;spec;enlist[`only]!enlist only]];
  / The fetched messages may lack a column that the rest of the topic has.
  unknown:names where not(names in cols t)or .kafka.i.isGlobal each names;
  if[(count t)and not count unknown;:t];
  sample:flip .kafka.i.sample[h;spec];
  lacking:$[count t;unknown inter key sample;key sample]except cols t;
  flip flip[t],lacking!.kafka.i.nulls[count t] each sample lacking}

/ The names in a parse tree. Some literal symbols come too, which does no harm.
.kafka.i.names:{[tree] $[11h=abs t:type tree;(),tree;99h=t;.z.s value tree;0h=t;(`$()),raze .z.s each tree;`$()]}

.kafka.i.isGlobal:{[name] $[(null name)or":"=first string name;0b;not(::)~.kafka.i.global name]}

/ Whether a parse tree has the same value whenever, and on whichever rows, it is evaluated.
/ The clock counts as constant: reading it again later only raises a lower bound on time.
.kafka.i.isConstant:{[meansGlobal;tree]
  $[-11h=type tree;(not tree in`topic`partition`offset`msgtime`msgkey)and meansGlobal[tree]and .kafka.i.isGlobal tree;
    11h=type tree;1=count tree;
    0h<>type tree;100h>type tree;
    not any first[tree]~/:(enlist;+;-;*;,;$;neg;til;first parse"(a;b)");0b;
    all .z.s[meansGlobal] each 1_tree]}

.kafka.i.comparisons:(=;<;<=;>;>=;<>;in;within;like)
/ kdb+ parses <=, >= and <> to trees, which do not match the functions.
.kafka.i.parsedComparisons:{[text] first parse"a ",text," b"} each " "vs"= < <= > >= <> in within like"
/ For each of the first six comparisons, the index of the one that it becomes when its arguments are swapped.
.kafka.i.reversed:0 3 4 1 2 5

/ The leading constraints that compare a column with a constant, each as (comparison;column;value;tree of
/ the value). It stops at the first other constraint, whose result may depend on which rows came through.
.kafka.i.simpleConstraints:{[meansGlobal;constraints]
  if[not count constraints;:()];
  c:first constraints;
  if[not(0h=type c)and 3=count c;:()];
  if[null op:first where(c[0]~/:.kafka.i.comparisons)or c[0]~/:.kafka.i.parsedComparisons;:()];
  if[(op<6)and(-11h=type c 2)and not .kafka.i.isConstant[meansGlobal]c 2;op:.kafka.i.reversed op;c:c 0 2 1];
  if[not(-11h=type c 1)and .kafka.i.isConstant[meansGlobal]c 2;:()];
  v:{[qkafkaTree] eval qkafkaTree}c 2;
  if[(op<6)and 0<=type v;:()];
  enlist[(`eq`lt`le`gt`ge`ne`in`within`like op;c 1;v;c 2)],.z.s[meansGlobal]1_constraints}

/ Tightens the bounds of a fetch by one constraint. The bounds may admit rows that the constraint
/ rejects, but never exclude a row that it accepts.
.kafka.i.narrow:{[bounds;constraint]
  op:constraint 0;
  column:constraint 1;
  v:constraint 2;
  if[(op in`ne`like)or(not count v)or(op=`within)and 2<>count v;:bounds];
  if[(column=`msgtime)and(abs[type v]in 12 14h)and op in`eq`gt`ge`in`within;
    if[any null v;:bounds];
    :.kafka.i.put[bounds;`msgtime;max("p"$$[op=`within;first v;min v]),$[`msgtime in key bounds;bounds`msgtime;()]]];
  if[not(column in`partition`offset)and abs[type v]in 5 6 7h;:bounds];
  v:"j"$v;
  if[(column=`partition)and op in`eq`in;
    v:v where(v:(),v)within 0 2000000000;
    :.kafka.i.put[bounds;`partition;$[`partition in key bounds;v inter bounds`partition;v]]];
  range:0|$[op=`lt;0,v-0<v;op=`le;0,v;op=`gt;(v+v<0W),0W;op=`ge;v,0W;op=`within;v;(min 0|v),max 0|v];
  name:$[column=`offset;`offset;`partitions];
  if[name in key bounds;range:(range[0]|bounds[name]0),range[1]&bounds[name]1];
  .kafka.i.put[bounds;name;range]}

/ Sets an entry whatever the types of the others.
.kafka.i.put:{[dict;name;item] others:(enlist name)_ dict; (key[others],name)!{[v] first v} each (enlist each value others),enlist enlist item}
