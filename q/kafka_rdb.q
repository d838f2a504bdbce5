/ A real-time database: the open day in memory, and each finished day on disk. kafka.q loads this.
/ docs/rdb.md is the reference, and kafka_save.q writes a day.

/ Each alias's database, by its handle as a symbol. Each is a dictionary of the options, and:
/   h, topics, targets  as given, with each target as (target;opts)
/   tables              the names of the targets' tables
/   work                the folder in which a day is staged
/   day                 the open day
/   offsets             where that day starts. A topic that is not listed starts by time
/   lost                the last day that may have lost messages, or null
/   waiting             whether the first day has yet to begin, so that messages are passed over
/   reached, current    the topics that have come to the day's end, and those that have caught up
/ The entry under the null symbol keeps the values a general list.
.kafka.i.default[`.kafka.i.rdbs;(enlist`)!enlist(::)]

/ The tables that a database has filled. Kafka has their rows, so a new start may empty them.
.kafka.i.default[`.kafka.i.rdbFilled;`$()]

.kafka.i.rdbOf:{[h] .kafka.i.rdbs`$string abs h}
.kafka.i.rdbKeep:{[rdb] .kafka.i.rdbs[`$string rdb`h]:rdb;}

/ Checking the call

.kafka.i.rdbDefaults:`db`from`to`partial`rollover`grace`parted`eod`caughtup!(`;0Nd;0Nd;0Nd;1D00:00:00;5000;::;::;::)

.kafka.i.rdbOptions:{[opts]
  if[not$[99h=type opts;11h=type key opts;0b];'"type .kafka.rdb takes a dictionary of options, with db among them"];
  if[count unknown:key[opts]except key .kafka.i.rdbDefaults;
    '"kafka .kafka.rdb has no option ",string[first unknown],": it has ",", "sv string key .kafka.i.rdbDefaults];
  opts:.kafka.i.rdbDefaults,opts;
  want:{[opts;name;types;text] if[not type[opts name]in types;'"type option ",string[name]," must be ",text]}opts;
  want[`db;-11 10h;"a folder, such as `:db"];
  want[;enlist -14h;"a date"] each `from`to`partial;
  want[`rollover;-16 -17 -18 -19h;"a time of day, such as 22:00"];
  want[`grace;-5 -6 -7h;"a whole number of milliseconds"];
  want[`parted;-11 99 101h;"a column's name, or a dictionary of table to column"];
  want[;"h"$100+til 13;"a function of the date"] each `eod`caughtup;
  path:$[10h=type opts`db;opts`db;string opts`db];
  opts[`db]:$[":"~first path;1_path;path];
  if[not count opts`db;'"kafka .kafka.rdb needs the option db, a folder such as `:db"];
  opts[`rollover]:$[0=span:"n"$opts`rollover;1D00:00:00;span];
  if[not opts[`rollover]within(0D00:00:00;2D00:00:00);'"kafka option rollover must be from 00:00 to 48:00"];
  if[null opts`to;opts[`to]:2200.01.01];
  if[null opts`from;opts[`from]:.kafka.i.rdbDayAt[opts;.z.p]];
  if[opts[`to]<opts`from;'"kafka option to is before from, which is ",string opts`from];
  opts}

/ The tables of one (target;opts).
.kafka.i.rdbTablesOf:{[pair]
  names:$[99h=type pair 0;first each .kafka.i.withOptions each value pair 0;enlist pair 0];
  if[not all -11h=type each names;'"type a target of .kafka.rdb is a table's name or a dictionary of them: a function's work cannot be saved"];
  if[not any((::)~pair 1;99h=type pair 1);'"type a target's options must be a dictionary"];
  if[99h=type pair 1;
    if[count taken:key[pair 1]inter`group`commit`start`until`grace`reached`caughtup`cdc;
      '"kafka a target of .kafka.rdb cannot have the option ",string first taken]];
  names where not null names}

.kafka.i.rdbCheckTable:{[rdb;name]
  if[(name=`sym)or not all string[name]in .Q.a,.Q.A,.Q.n,"_";'"kafka a database cannot have a table named ",string name];
  if[()~.kafka.i.columnTypes name;:(::)];
  t:.kafka.i.global name;
  if[count keys t;'"kafka ",string[name]," is keyed, and a day cannot hold a keyed table"];
  if[(0<count t)and not name in .kafka.i.rdbFilled;'"kafka ",string[name]," has rows, and .kafka.rdb reads the day from its start: empty it first"];
  .kafka.i.partedColumn[rdb`parted;name;t];}

/ Days

.kafka.i.rdbEnd:{[rdb;day] ("p"$day)+rdb`rollover}
.kafka.i.rdbDayAt:{[rdb;time] 1+"d"$time-rdb`rollover}

/ The day of the latest of some times up to which messages may be lost. A null time means none.
.kafka.i.rdbLostDay:{[rdb;times] $[all null times;0Nd;.kafka.i.rdbDayAt[rdb;max times]]}

.kafka.i.rdbIsRefused:{[rdb] (rdb[`day]<=rdb`lost)and rdb[`partial]<rdb`day}

.kafka.i.rdbLoss:{[rdb]
  "Kafka may have removed messages of the days from ",string[rdb`day]," to ",string[rdb`lost],
    ": to save what is left, call .kafka.rdb with the option partial set to ",string rdb`lost}

/ Starting and stopping

/ Keep the open day's rows in memory, and save each finished day to a date-partitioned database.
/ @param targets (dict) topics to targets: a table's name, a dictionary of those by route, or (target;opts)
/ @param opts (dict) db, and any of from, to, rollover, grace, parted, partial, eod and caughtup
/ @throws kafka an option is bad, db is in use or has the day already, or Kafka has removed part of the first day
.kafka.rdb:{[h;targets;opts]
  .kafka.i.checkWritable[];
  if[not$[99h=type targets;(11h=type key targets)and 0<count targets;0b];'"type .kafka.rdb takes a dictionary of topics to tables"];
  topics:key targets;
  if[count[topics]>count distinct topics;'"kafka a topic is given twice"];
  if[any"^"=first each string topics;'"kafka .kafka.rdb takes topics by name, not by pattern"];
  pairs:.kafka.i.withOptions each value targets;
  rdb:.kafka.i.rdbOptions[opts],`h`topics`targets`tables!(abs h;topics;pairs;distinct raze .kafka.i.rdbTablesOf each pairs);
  if[not count rdb`tables;'"type a target table needs a name"];
  if[99h=type rdb`parted;
    if[count stray:key[rdb`parted]except rdb`tables;'"kafka option parted names ",(raze string first stray),", which is no target's table"]];
  .kafka.i.rdbCheckTable[rdb] each rdb`tables;
  if[.kafka.i.rdbIsRunning h;
    if[not rdb[`db]~kept:.kafka.i.rdbOf[h]`db;'"kafka the alias keeps ",kept," already: open another alias for another database"];
    .kafka.i.rdbStop h];
  {[h;topic] .kafka.i.call[`forget;(h;topic)]}[h] each topics;
  .kafka.i.rdbKeep rdb;
  @[.kafka.i.rdbStart;rdb;{[h;e] .kafka.i.rdbStop h;'e}h];}

/ The format of the state files that are written. Every earlier one must still be read.
.kafka.i.rdbVersion:1

.kafka.i.rdbReadState:{[file]
  state:-9!read1 file;
  if[state[`version]>.kafka.i.rdbVersion;
    '"kafka ",(1_string file)," is version ",string[state`version],", from a later release; this one reads up to ",string .kafka.i.rdbVersion];
  state}

.kafka.i.rdbStart:{[rdb]
  opened:.kafka.i.call[`opendb;rdb`h`db`from`to];
  saved:$[count opened 2;.kafka.i.rdbReadState hsym`$opened 2;.kafka.i.rdbNothingSaved];
  begun:.kafka.i.rdbBegun[opened 0;opened 1];
  rdb:rdb,`work`day`offsets`lost!(opened 0;opened 1;.kafka.i.rdbFillIn[saved`offsets;begun`offsets];saved`lost);
  rdb[`waiting]:(0=count opened 2)and .z.p<.kafka.i.rdbEnd[rdb;rdb[`day]-1];
  if[rdb[`to]<rdb`day;:.kafka.i.rdbFinish rdb];
  .kafka.i.rdbRestore[rdb;saved`schemas];
  .kafka.i.rdbFollow rdb;
  / This waits until the starts are fixed, so that retention cannot pass them unseen after we have looked.
  starts:.kafka.checkpoint rdb`h;
  if[not rdb`waiting;starts:raze .kafka.i.rdbPassWild[rdb;starts] each rdb`topics];
  / A partition that resumes from an offset gives a gap if it has lost messages. The others must be asked.
  lost:begun[`lost]|.kafka.i.rdbLostDay[rdb]{[rdb;topic] .kafka.i.call[`retention;(rdb`h;topic;count where topic=rdb[`offsets]`topic)]}[rdb] each rdb`topics;
  rdb:.kafka.i.rdbOf rdb`h;
  if[rdb[`day]<=lost;
    rdb[`lost]:lost|rdb`lost;
    if[.kafka.i.rdbIsRefused rdb;'"kafka ",.kafka.i.rdbLoss[rdb],$[opened[3]or lost>=rdb`to;"";", or give a later from"]];
    .kafka.i.rdbKeep rdb];
  if[not count opened 2;.kafka.i.call[`begindays;rdb`h`day]];
  if[not rdb`waiting;.kafka.i.rdbKeepStart[rdb;starts;lost]];}

/ Returns a topic's starts. One that was sought by time may be at a stamp from the
/ future among earlier days' messages, and is then moved past those.
.kafka.i.rdbPassWild:{[rdb;starts;topic]
  starts:starts where topic=starts`topic;
  if[(topic in rdb[`offsets]`topic)or not count starts;:starts];
  offsets:.kafka.i.rdbAfterEarlier[rdb;topic]'[starts`partition;starts`offset];
  if[offsets~starts`offset;:starts];
  starts:flip @[flip starts;`offset;:;offsets];
  .kafka.seek[rdb`h;topic;starts];
  starts}

/ The offset after the messages of earlier days that come before the first whose stamp is from the open day to now.
.kafka.i.rdbAfterEarlier:{[rdb;topic;partition;offset]
  begin:.kafka.i.rdbEnd[rdb;rdb[`day]-1];
  unread:offset;
  limit:1;
  while[limit;
    opts:`partition`offset`limit`decode`tombstones!(partition;unread,0N;limit;`bytes;`row);
    / A batch that cannot be unpacked is left to hold the topic, where it can be skipped.
    rows:@[.kafka.read rdb`h;(topic;opts);{[e] $[e like"*cannot be unpacked*";();'e]}];
    if[not count rows;:offset];
    passed:(rows[`msgtime]within(begin;.z.p+1000000*"j"$rdb`grace))?1b;
    offset:max offset,1+rows[`offset]where begin>passed#rows`msgtime;
    unread:1+last rows`offset;
    limit:$[passed<count rows;0;100000&10*limit]];
  offset}

/ Stores where the open day begins. Sought by time again after a restart, that
/ would pass over late messages, and a trimmed partition would be taken for a loss.
.kafka.i.rdbKeepStart:{[rdb;starts;lost]
  offsets:.kafka.i.rdbFillIn[rdb`offsets;starts where starts[`topic]in rdb`topics];
  .kafka.i.call[`keepstart;(rdb`h;-8!`version`day`offsets`lost!(.kafka.i.rdbVersion;rdb`day;offsets;lost))];}

/ What earlier starts on a day found: the offsets at which it begins, and the last day that had lost messages.
.kafka.i.rdbBegun:{[work;day]
  if[not -11h=type key file:hsym`$work,"/start";:.kafka.i.rdbNothingSaved];
  begun:.kafka.i.rdbReadState file;
  $[day=begun`day;begun;.kafka.i.rdbNothingSaved]}

/ offsets, and the rows of more for the partitions that it lacks.
.kafka.i.rdbFillIn:{[offsets;more]
  if[not count offsets;:more];
  if[not count more;:offsets];
  names:{[t] `$string[t`topic],'" ",'string t`partition};
  offsets,more where not names[more]in names offsets}

.kafka.i.rdbNothingSaved:`offsets`lost`schemas!(([] topic:`$(); partition:`int$(); offset:`long$(); topicid:`$());0Nd;(enlist`)!enlist(::))

/ Empties the tables. One that is not defined gets the columns that it was last saved with.
.kafka.i.rdbRestore:{[rdb;schemas]
  {[schemas;name]
    $[not()~.kafka.i.columnTypes name;.kafka.i.empty name;name in key schemas;name set -9!schemas name;::]
    }[schemas] each rdb`tables;
  .kafka.i.rdbFilled:distinct .kafka.i.rdbFilled,rdb`tables;}

/ Subscribes to each topic up to the end of the open day, or up to the start of a first day that is yet to begin.
.kafka.i.rdbFollow:{[rdb]
  .kafka.i.rdbKeep rdb,`reached`current!(`$();`$());
  end:.kafka.i.rdbEnd[rdb;rdb[`day]-"j"$rdb`waiting];
  ours:`group`until`grace`reached!(0b;end-1;rdb`grace;.kafka.i.rdbReached);
  if[(.z.p<end)and not(::)~rdb`caughtup;ours[`caughtup]:.kafka.i.rdbCaughtUp];
  {[rdb;ours;topic;pair]
    ours[`start]:$[topic in rdb[`offsets]`topic;rdb`offsets;.kafka.i.rdbEnd[rdb;rdb[`day]-1]];
    / With no record that we created a table, its columns stay as they are, and so agree from day to day.
    .kafka.i.subs:(enlist .kafka.i.nameOf[rdb`h;topic])_ .kafka.i.subs;
    .kafka.sub[rdb`h;topic;$[rdb`waiting;({[msgs]};ours);(pair 0;$[99h=type pair 1;ours,pair 1;ours])]]}[rdb;ours]'[rdb`topics;rdb`targets];}

/ Whether a topic's subscription belongs to the alias's database.
.kafka.i.rdbOwns:{[h;topic]
  if[not 99h=type sub:.kafka.i.subs .kafka.i.nameOf[h;topic];:0b];
  $[not 99h=type opts:sub`opts;0b;`reached in key opts;.kafka.i.rdbReached~opts`reached;0b]}

.kafka.i.rdbIsRunning:{[h] $[99h=type rdb:.kafka.i.rdbOf h;any .kafka.i.rdbOwns[h] each rdb`topics;0b]}

.kafka.i.rdbStop:{[h]
  topics:.kafka.i.rdbOf[h]`topics;
  .kafka.i.unsub[h] each topics where .kafka.i.rdbOwns[h] each topics;
  .kafka.i.call[`closedb;enlist h];}

.kafka.i.rdbFinish:{[rdb] .kafka.i.rdbStop rdb`h; .kafka.i.rdbTell[rdb;`caughtup;rdb`to];}

/ Callbacks

.kafka.i.rdbReport:{[h;code;text] .kafka.i.callBack[`notice;(h;code;`topic`partition`offset`error!(`;0Ni;0N;text))];}

.kafka.i.rdbTell:{[rdb;option;day]
  if[(::)~rdb option;:(::)];
  @[rdb option;day;{[h;text;e] .kafka.i.rdbReport[h;`target;text,e]}[rdb`h;string[option]," of ",string[day]," signalled '"]];}

.kafka.i.rdbCaughtUp:{[h;topic]
  rdb:.kafka.i.rdbOf h;
  rdb[`current]:rdb[`current],topic;
  if[not all rdb[`topics]in rdb`current;:.kafka.i.rdbKeep rdb];
  .kafka.i.rdbKeep rdb,`current`caughtup!(`$();::);
  .kafka.i.rdbTell[rdb;`caughtup;rdb`day];}

.kafka.i.rdbReached:{[h;topic]
  rdb:.kafka.i.rdbOf h;
  rdb[`reached]:rdb[`reached],topic;
  .kafka.i.rdbKeep rdb;
  .kafka.i.rdbEndDay h;}

/ Saves the open day and opens the next, if every topic has come to its end. If the
/ save fails, the rows stay in memory and .kafka.resume calls this again.
.kafka.i.rdbEndDay:{[h]
  rdb:.kafka.i.rdbOf h;
  if[not all(rdb[`topics]in rdb`reached),.kafka.i.rdbOwns[h] each rdb`topics;:(::)];
  if[rdb`waiting;:.kafka.i.rdbEndWait rdb];
  day:rdb`day;
  if[not null lost:.kafka.i.rdbLostDay[rdb]{[h;topic] .kafka.i.call[`gaps;(h;topic)]}[h] each rdb`topics;
    rdb[`lost]:max day,lost,rdb`lost;
    .kafka.i.rdbKeep rdb];
  if[.kafka.i.rdbIsRefused rdb;:.kafka.i.rdbReport[h;`save;string[day]," is not saved. ",.kafka.i.rdbLoss rdb]];
  names:rdb[`tables]where not{[name] (::)~.kafka.i.global name} each rdb`tables;
  if[10h=type offsets:.[.kafka.i.rdbSave;(rdb;names);{[e] e}];
    @[.kafka.i.call[`discardday];enlist h;{[e]}];
    :.kafka.i.rdbReport[h;`save;string[day]," is not saved, and .kafka.resume tries again: ",offsets]];
  .kafka.i.empty each names;
  rdb:rdb,`day`offsets!(day+1;offsets);
  $[day<rdb`to;.kafka.i.rdbFollow rdb;.kafka.i.rdbStop h];
  if[day<=rdb`lost;.kafka.i.rdbReport[h;`gap;string[day]," is saved without the messages that Kafka may have removed"]];
  if[count names;.kafka.i.rdbTell[rdb;`eod;day]];
  if[day=rdb`to;.kafka.i.rdbTell[rdb;`caughtup;day]];}

/ Opens the first day, now that each topic has come to its start.
.kafka.i.rdbEndWait:{[rdb]
  if[10h=type e:@[{[rdb] .kafka.i.rdbKeepStart[rdb;.kafka.checkpoint rdb`h;0Nd]};rdb;{[e] e}];
    :.kafka.i.rdbReport[rdb`h;`save;string[rdb`day]," is not begun, and .kafka.resume tries again: ",e]];
  rdb[`waiting]:0b;
  .kafka.i.rdbFollow rdb;}

/ Returns the offsets at which the day ends. Those of a topic that is no longer followed
/ are carried on, so that it loses nothing if it comes back.
.kafka.i.rdbSave:{[rdb;names]
  now:.kafka.checkpoint rdb`h;
  before:rdb`offsets;
  offsets:(now where now[`topic]in rdb`topics),before where not before[`topic]in rdb`topics;
  if[not count names;:offsets];
  .kafka.i.call[`stageday;rdb`h`day];
  .kafka.i.stageTable[rdb`work;rdb`parted] each names;
  schemas:(`,names)!(enlist(::)),{[name] -8!0#.kafka.i.global name} each names;
  state:`version`offsets`whole`lost`schemas!(.kafka.i.rdbVersion;offsets;rdb[`lost]<rdb`day;rdb`lost;schemas);
  .kafka.i.call[`publishday;(rdb`h;rdb`day;-8!state)];
  offsets}
