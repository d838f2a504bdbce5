/ Subscriptions: what a target is, and running targets and callbacks. kafka.q loads this.

/ Each subscription, under a name made of its handle and topic, as a dictionary:
/ target as .kafka.subs shows it, opts, and lists with an item for each route: kinds, handlers,
/ routes, options, shapes (of the tables, when last seen) and made (by this subscription).
/ The entry under the null symbol keeps the values a general list.
.kafka.i.default[`.kafka.i.subs;(enlist`)!enlist(::)]

/ The library makes the name, so that every way of writing a topic gives the same one.
.kafka.i.nameOf:{[h;topic] .kafka.i.call[`name;(h;topic)]}

/ Signals where kdb+ lets no global be set, before the library has changed a subscription that q could not record.
.kafka.i.checkWritable:{[] .kafka.i.subs[`]:(::);}

.kafka.i.dropTargets:{[h] names:key .kafka.i.subs; .kafka.i.subs:(names where not names like string[h]," *")#.kafka.i.subs;}

.kafka.i.isFunction:{[f] (100h<=type f)and not(::)~f}

/ What a projection holds for an argument left out. On kdb+ it shows as :: but does not match it.
.kafka.i.gap:1#1_value{[a;b] a}[;0]

/ A primitive's own rank can be too low, as in upsert, which kdb+ defines as .[;();,;].
.kafka.i.projectionRank:{[parts]
  gaps:sum .kafka.i.gap~/:1 cut 1_parts;
  gaps|.kafka.i.rank[first parts]+gaps-count 1_parts}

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
  $[1=n:.kafka.i.rank handler;`raw;3=n;`rows;'"type a target function takes 1 argument (msgs) or 3 (rows;rejects;misc), not ",string n]}

.kafka.i.shapes:{[sub] {[kind;handler] enlist$[kind=`table;.kafka.i.shape handler;()]}'[sub`kinds;sub`handlers]}

/ Takes in the tables as they are now. One stays ours to widen only while nobody else has changed it.
.kafka.i.survey:{[sub]
  shapes:.kafka.i.shapes sub;
  sub[`made]:(shapes~\:enlist())or sub[`made]and shapes~'sub`shapes;
  sub[`shapes]:shapes;
  sub}

/ What the library needs of each target: (kind;table;route;template;opts).
.kafka.i.describe:{[sub]
  {[sub;i]
    isTable:`table=sub[`kinds]i;
    name:$[isTable;sub[`handlers]i;`];
    (sub[`kinds]i;name;sub[`routes]i;$[isTable and not sub[`made]i;.kafka.i.firstRow .kafka.i.global name;::];first sub[`options]i)
    }[sub] each til count sub`kinds}

/ Subscribe to a topic, or change its target. Subscribing again resumes a held topic.
/ @param topic (symbol) a name, or a pattern if it starts with ^
/ @param target (any) a table's name, {[rows;rejects;misc]}, {[msgs]}, a dictionary of those by route, or (target;opts)
/ @throws kafka an option is bad, or cfg has no group.id
.kafka.sub:{[h;topic;target]
  .kafka.i.checkWritable[];
  pair:.kafka.i.withOptions target;
  routed:99h=type pair 0;
  entries:.kafka.i.withOptions each $[routed;value pair 0;enlist(pair 0;::)];
  handlers:first each entries;
  sub:`target`opts`handlers`routes`options`made!($[routed;handlers;pair 0];pair 1;handlers;$[routed;key pair 0;enlist`];-1#'entries;count[entries]#0b);
  sub[`kinds]:.kafka.i.kindOf[routed] each handlers;
  sub[`shapes]:.kafka.i.shapes sub;
  name:.kafka.i.nameOf[h;topic];
  keep:0b;
  if[99h=type before:.kafka.i.subs name;
    if[keep:(`table in sub`kinds)and all sub[`handlers`routes]~'before`handlers`routes;sub[`made`shapes]:before`made`shapes]];
  shapes:sub`shapes;
  sub:.kafka.i.survey sub;
  keep:keep and(shapes~sub`shapes)and not all shapes~\:enlist();
  .kafka.i.call[`sub;(h;topic;.kafka.i.describe sub;pair 1;`name`routed`keep!(name;routed;keep))];
  .kafka.i.subs[name]:sub;}

/ Drop a topic from the alias's subscription.
.kafka.unsub:{[h;topic]
  .kafka.i.subs:(enlist .kafka.i.nameOf[h;topic])_ .kafka.i.subs;
  .kafka.i.call[`unsub;(h;topic)]}

/ Retry the batch that holds a topic.
.kafka.resume:{[h;topic] .kafka.i.call[`resume;(h;topic)]}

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

/ Under -b and -u, kdb+ gives a wake a remote client's rights, and a message to handle 0 the console's.
/ Under -l and -L it would log that message, and replay it at the next start.
.kafka.i.needsConsole:{[commandLine]
  has:(`$("-b";"-u";"-l";"-L"))in`$commandLine;
  .kafka.i.onKdb and(any 2#has)and not any 2_has}

.kafka.i.viaConsole:.kafka.i.needsConsole .z.X

/ The event loop calls this when an alias has work.
/ A message to handle 0 passes through .z.ps, so any round that it has refused is run here.
.kafka.i.wake:{[id]
  ids:.kafka.i.call[`wake;enlist id];
  if[.kafka.i.viaConsole;@[{[ids] 0(`.kafka.i.rounds;ids)};ids;{[e]}]];
  .kafka.i.rounds ids}

.kafka.i.rounds:{[ids] .kafka.i.round each ids;}

/ Runs an alias's events. Returns (messages delivered;whether there was anything but statistics).
.kafka.i.round:{[id]
  messages:0;
  eventful:0b;
  while[not(::)~event:.kafka.i.sendAll[`next;enlist id];
    eventful|:not`stats=event 0;
    messages+:.kafka.i.run event];
  (messages;eventful)}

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

/ Stores a batch's rejects. Returns 0b instead, having sent the batch back, if a table has changed since it was decoded.
.kafka.i.prepare:{[name;sub;rejectsTable;rejects]
  if[`table in sub`kinds;
    if[not sub[`shapes]~.kafka.i.shapes sub;
      .kafka.i.subs[name]:sub:.kafka.i.survey sub;
      .kafka.i.call[`retype;enlist .kafka.i.describe sub];
      :0b]];
  .kafka.i.keepRejects[rejectsTable;rejects];
  1b}

.kafka.i.applyPart:{[name;sub;rejects;part]
  i:part 0;
  handler:sub[`handlers]i;
  rows:.kafka.i.rows part 1;
  $[`rows=kind:sub[`kinds]i;handler[rows;rejects;$[99h=type part 4;part[3],part 4;part 3]];
    `raw=kind;handler rows;
    .kafka.i.store[name;sub;i;rows;part 2;part 4]];
  1b}

/ Upserts rows into target i's table. loose names the columns whose types were only sniffed.
/ changes, unless it is ::, says what to remove first.
.kafka.i.store:{[name;sub;i;rows;loose;changes]
  target:sub[`handlers]i;
  shape:.kafka.i.shape target;
  if[(99h=type changes)and not()~shape;rows:.kafka.i.applyChanges[target;rows;changes]];
  if[not count rows;:(::)];
  $[()~shape;target set$[99h=type changes;changes[`keycols]xkey rows;rows];
    .kafka.i.fits[target;shape;rows;loose];.kafka.i.upsert[target;rows];
    .kafka.i.widen[target;rows;$[sub[`made]i;distinct cols[rows],key shape;loose]]];
  if[not shape~after:.kafka.i.shape target;
    if[99h=type current:.kafka.i.subs name;
      current[`shapes]:{[target;after;handler;shape] $[handler~target;enlist after;shape]}[target;after]'[current`handlers;current`shapes];
      .kafka.i.subs[name]:current]];}
