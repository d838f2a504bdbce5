/ Subscriptions: what a target is, and running targets and callbacks. kafka.q loads this.

/ The subscriptions, by a name that joins the handle and the topic. Each is a dictionary:
/   target      as .kafka.subs shows it
/   opts        the subscription's options
/ and lists with an item for each route:
/   kinds       `table, `rows, `upd, `raw or `pass
/   handlers    the table's name or the function
/   routes      the value that selects the route
/   options     the route's own options
/   tableTypes  the table's column types when we last looked
/   created     whether this subscription created the table, and so may widen any of its columns
/ The entry under the null symbol keeps the values a general list.
.kafka.i.default[`.kafka.i.subs;(enlist`)!enlist(::)]

/ A subscription's key in .kafka.i.subs. The library builds it, so that a symbol and a string give the same key.
.kafka.i.nameOf:{[h;topic] .kafka.i.call[`name;(h;topic)]}

/ Signals if kdb+ forbids setting globals here, as it does in peach. Call it before the library
/ changes a subscription, or q would be unable to record the change.
.kafka.i.checkWritable:{[] .kafka.i.subs[`]:(::);}

.kafka.i.dropTargets:{[h] names:key .kafka.i.subs; .kafka.i.subs:(names where not names like string[h]," *")#.kafka.i.subs;}

.kafka.i.isFunction:{[f] (100h<=type f)and not(::)~f}

/ What a projection holds for an argument left out. On kdb+ it shows as :: but does not match it.
.kafka.i.omitted:1#1_value{[a;b] a}[;0]

/ How many arguments a projection takes. It is at least the number omitted, because a primitive's
/ own rank can be too low: kdb+ defines upsert as .[;();,;].
.kafka.i.projectionRank:{[parts]
  omitted:sum .kafka.i.omitted~/:1 cut 1_parts;
  omitted|.kafka.i.rank[first parts]+omitted-count 1_parts}

/ How many arguments a function takes.
.kafka.i.rank:{[f]
  $[100h=t:type f;count(value f)1;
    104h=t;.kafka.i.projectionRank value f;
    105h=t;.z.s last value f;
    t in 102 103h;2;
    1]}

.kafka.i.withOptions:{[target] $[(0h=type target)and 2=count target;target;(target;::)]}

.kafka.i.kindOf:{[routed;handler]
  if[-11h=type handler;
    if[null handler;:$[routed;`pass;'"type a target table needs a name"]];
    if[":"=first string handler;'"type a target table must be a global, not a file: ",string handler];
    :`table];
  if[not .kafka.i.isFunction handler;'"type a target is a table's name, a function, a dictionary of those, or (target;opts)"];
  $[1=n:.kafka.i.rank handler;`raw;2=n;`upd;3=n;`rows;'"type a target function takes 1 argument (msgs), 2 (topic;rows) or 3 (rows;rejects;misc), not ",string n]}

.kafka.i.tableTypes:{[sub] {[kind;handler] enlist$[kind=`table;.kafka.i.columnTypes handler;()]}'[sub`kinds;sub`handlers]}

/ Records the target tables' current column types. A table that does not exist will be created by us.
/ One that someone else has altered no longer counts as created by us.
.kafka.i.refreshTypes:{[sub]
  tableTypes:.kafka.i.tableTypes sub;
  sub[`created]:(tableTypes~\:enlist())or sub[`created]and tableTypes~'sub`tableTypes;
  sub[`tableTypes]:tableTypes;
  sub}

/ What the library needs of each target: (kind;table;route;template;opts).
.kafka.i.describe:{[sub]
  {[sub;i]
    isTable:`table=sub[`kinds]i;
    name:$[isTable;sub[`handlers]i;`];
    ($[`upd=kind:sub[`kinds]i;`rows;kind];name;sub[`routes]i;$[isTable and not sub[`created]i;.kafka.i.firstRow .kafka.i.global name;::];first sub[`options]i)
    }[sub] each til count sub`kinds}

/ Subscribe to a topic, or change its target. Subscribing again resumes a held topic.
/ @param topic (symbol) a name, or a pattern if it starts with ^
/ @param target (any) a table's name, {[topic;rows]}, {[rows;rejects;misc]}, {[msgs]}, a dictionary of those by route, or (target;opts)
/ @throws kafka an option is bad, or cfg has no group.id
.kafka.sub:{[h;topic;target]
  .kafka.i.checkWritable[];
  pair:.kafka.i.withOptions target;
  routed:99h=type pair 0;
  entries:.kafka.i.withOptions each $[routed;value pair 0;enlist(pair 0;::)];
  handlers:first each entries;
  sub:`target`opts`handlers`routes`options`created!($[routed;handlers;pair 0];pair 1;handlers;$[routed;key pair 0;enlist`];-1#'entries;count[entries]#0b);
  sub[`kinds]:.kafka.i.kindOf[routed] each handlers;
  sub[`tableTypes]:.kafka.i.tableTypes sub;
  name:.kafka.i.nameOf[h;topic];
  keep:0b;
  if[99h=type before:.kafka.i.subs name;
    if[keep:(`table in sub`kinds)and all sub[`handlers`routes]~'before`handlers`routes;sub[`created`tableTypes]:before`created`tableTypes]];
  tableTypes:sub`tableTypes;
  sub:.kafka.i.refreshTypes sub;
  keep:keep and(tableTypes~sub`tableTypes)and not all tableTypes~\:enlist();
  .kafka.i.call[`sub;(h;topic;.kafka.i.describe sub;pair 1;`name`routed`keep!(name;routed;keep))];
  .kafka.i.subs[name]:sub;}

/ Drop a topic from the alias's subscription. For a topic of .kafka.rdb, stop that database.
.kafka.unsub:{[h;topic] $[.kafka.i.rdbOwns[h;topic];.kafka.i.rdbStop h;.kafka.i.unsub[h;topic]]}

.kafka.i.unsub:{[h;topic]
  .kafka.i.subs:(enlist .kafka.i.nameOf[h;topic])_ .kafka.i.subs;
  .kafka.i.call[`unsub;(h;topic)]}

/ Retry the batch that holds a topic, or a save of .kafka.rdb that failed.
.kafka.resume:{[h;topic]
  .kafka.i.call[`resume;(h;topic)];
  if[.kafka.i.rdbOwns[h;topic];.kafka.i.rdbEndDay h];}

/ Move the message that holds a topic into the rejects table, and resume.
.kafka.skip:{[h;topic] .kafka.i.call[`skip;(h;topic)]}

/ Move the alias's partitions of a subscribed topic, and resume it if it is held.
/ @param to (any) `beginning, `end, a timestamp, or a table from .kafka.checkpoint
.kafka.seek:{[h;topic;to] .kafka.i.call[`seek;(h;topic;to)]}

/ The subscriptions of an alias, or with [] of every alias.
.kafka.subs:{[h]
  if[(::)~h;
    withHandle:{[h;t] flip(enlist[`h]!enlist count[t]#h),flip t};
    handles:exec h from .kafka.conns[];
    :.kafka.i.join enlist[withHandle[0Ni].kafka.i.call[`nosubs;()]],withHandle'[handles;.z.s each handles]];
  t:.kafka.i.call[`subs;enlist h];
  if[not count t;:t];
  targets:{[h;topic] $[99h=type sub:.kafka.i.subs .kafka.i.nameOf[h;topic];enlist sub`target;enlist`]}[h] each t`topic;
  flip @[flip t;`target;:;first each targets]}

/ Deliver what is ready, waiting up to ms for it. For scripts that have no event loop.
/ @return (long) the number of messages delivered
.kafka.poll:{[h;ms]
  start:.z.p;
  done:.kafka.i.round .kafka.i.call[`poll;(h;ms)];
  while[(not done 1)and 0<left:ms-("j"$.z.p-start)div 1000000;
    done:.kafka.i.round .kafka.i.call[`poll;(h;left)]];
  done 0}

/ Whether to run targets through a message to handle 0. Under -b and -u, kdb+ gives a wake the rights
/ of a remote client, and gives handle 0 those of the console. But under -l and -L it would log that
/ message, and replay it at the next start.
.kafka.i.needsConsole:{[commandLine]
  has:(`$("-b";"-u";"-l";"-L"))in`$commandLine;
  .kafka.i.onKdb and(any 2#has)and not any 2_has}

.kafka.i.viaConsole:.kafka.i.needsConsole .z.X

/ The event loop calls this when an alias has work. It runs a round, the events that are ready, for each
/ such alias. The user's .z.ps may refuse the message to handle 0, so the last line runs whatever is left.
.kafka.i.wake:{[id]
  ids:.kafka.i.call[`wake;enlist id];
  if[.kafka.i.viaConsole;@[{[ids] 0(`.kafka.i.rounds;ids)};ids;{[e]}]];
  .kafka.i.rounds ids}

.kafka.i.rounds:{[ids] .kafka.i.round each ids;}

/ Runs an alias's events. Returns (messages delivered;whether there was anything but statistics).
.kafka.i.round:{[id]
  messages:0;
  anyEvent:0b;
  while[not(::)~event:.kafka.i.sendAll[`next;enlist id];
    anyEvent|:not`stats=event 0;
    messages+:.kafka.i.run event];
  (messages;anyEvent)}

.kafka.i.run:{[event] $[`batch=event 0;.kafka.i.batch . 2_event;[.kafka.i.callBack[event 0;1_event];0]]}

/ An error in a callback must not stop deliveries, and has nowhere to go but stderr.
.kafka.i.callBack:{[kind;arguments]
  callback:$[kind=`notice;.kafka.errcb;kind=`stats;.kafka.statcb;.kafka.i.milestone];
  .[callback;arguments;{[kind;e] -2 "kafka the ",string[kind]," callback signalled '",e;}kind];}

.kafka.i.milestone:{[h;name;option;topic]
  f:.kafka.i.subs[name;`opts;option];
  $[2=.kafka.i.rank f;f[h;topic];f topic];}

/ Runs a batch's targets, and tells the library how far they got. Returns the messages accepted.
/ It sets no global itself: under -b that can signal, and only a trapped signal reaches errcb.
/ The subscription is looked up once, so the batch keeps its handlers if one of them subscribes or unsubscribes.
.kafka.i.batch:{[name;messages;rejectsTable;rejects;parts]
  sub:.kafka.i.subs name;
  if[0b~outcome:.[.kafka.i.prepare;(name;sub;rejectsTable;rejects);{[e] e}];:0];
  applied:0;
  while[(1b~outcome)and applied<count parts;
    outcome:.[.kafka.i.applyPart;(name;sub;rejects;parts applied);{[e] e}];
    if[1b~outcome;applied+:1]];
  if[1b~outcome;.kafka.i.sendAll[`finish;(applied;::)];:messages];
  .kafka.i.sendAll[`finish;(applied;(),outcome)];
  0}

/ Stores a batch's rejects and returns 1b. If a target table's columns have changed since the batch
/ was decoded, it has the library decode the batch again instead, and returns 0b.
.kafka.i.prepare:{[name;sub;rejectsTable;rejects]
  if[`table in sub`kinds;
    if[not sub[`tableTypes]~.kafka.i.tableTypes sub;
      .kafka.i.subs[name]:sub:.kafka.i.refreshTypes sub;
      .kafka.i.call[`retype;enlist .kafka.i.describe sub];
      :0b]];
  .kafka.i.keepRejects[rejectsTable;rejects];
  1b}

.kafka.i.applyPart:{[name;sub;rejects;part]
  i:part 0;
  handler:sub[`handlers]i;
  rows:.kafka.i.rows part 1;
  $[`rows=kind:sub[`kinds]i;handler[rows;rejects;$[99h=type part 4;part[3],part 4;part 3]];
    `upd=kind;if[count rows;handler[part[3]`topic;rows]];
    `raw=kind;handler rows;
    .kafka.i.store[name;sub;i;rows;part 2;part 4]];
  1b}

/ Upserts rows into target i's table. inferred names the columns whose types were not declared.
/ changes, unless it is ::, says what to remove first.
.kafka.i.store:{[name;sub;i;rows;inferred;changes]
  target:sub[`handlers]i;
  colTypes:.kafka.i.columnTypes target;
  if[(99h=type changes)and not()~colTypes;rows:.kafka.i.applyChanges[target;rows;changes]];
  if[not count rows;:(::)];
  $[()~colTypes;target set$[99h=type changes;changes[`keycols]xkey rows;rows];
    .kafka.i.fits[target;colTypes;rows;inferred];.kafka.i.upsert[target;rows];
    .kafka.i.widen[target;rows;$[sub[`created]i;distinct cols[rows],key colTypes;inferred]]];
  if[not colTypes~after:.kafka.i.columnTypes target;
    if[99h=type current:.kafka.i.subs name;
      current[`tableTypes]:{[target;after;handler;colTypes] $[handler~target;enlist after;colTypes]}[target;after]'[current`handlers;current`tableTypes];
      .kafka.i.subs[name]:current]];}
