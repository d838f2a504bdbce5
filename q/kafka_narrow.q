/ What a select's constraints say about the messages that it needs. kafka.q loads this.

/ The names in a parse tree. Some literal symbols come too, which does no harm.
.kafka.i.names:{[tree] $[11h=abs t:type tree;(),tree;99h=t;.z.s value tree;0h=t;(`$()),raze .z.s each tree;`$()]}

.kafka.i.isGlobal:{[name] $[(null name)or":"=first string name;0b;not(::)~.kafka.i.global name]}

/ Whether a parse tree has the same value whenever, and on whichever rows, it is evaluated.
/ The clock counts as constant: reading it again later only raises a lower bound on time. It gives no upper bound.
.kafka.i.isConstant:{[meansGlobal;tree]
  $[-11h=type tree;(not tree in`topic`partition`offset`msgtime`msgkey)and meansGlobal[tree]and .kafka.i.isGlobal tree;
    11h=type tree;1=count tree;
    0h<>type tree;100h>type tree;
    (1=count tree)and 11h=type first tree;1b;
    not any first[tree]~/:(enlist;+;-;*;,;$;neg;til;first parse"(a;b)");0b;
    all .z.s[meansGlobal] each 1_tree]}

.kafka.i.comparisons:(=;<;<=;>;>=;<>;in;within;like)
/ kdb+ parses <=, >= and <> to trees, which do not match the functions.
.kafka.i.parsedComparisons:{[text] first parse"a ",text," b"} each " "vs"= < <= > >= <> in within like"
.kafka.i.comparisonNames:`eq`lt`le`gt`ge`ne`in`within`like
/ The index of a function among the comparisons, or null.
.kafka.i.comparisonOf:{[f] first where(f~/:.kafka.i.comparisons)or f~/:.kafka.i.parsedComparisons}
/ For each of the first six comparisons, the index of the one that it becomes when its arguments are swapped.
.kafka.i.reversed:0 3 4 1 2 5

/ The leading constraints that compare a column with a constant, each as (comparison;column;value;tree of
/ the value). It stops at the first other constraint, whose result may depend on which rows came through.
.kafka.i.simpleConstraints:{[meansGlobal;constraints]
  if[not count constraints;:()];
  c:first constraints;
  if[not(0h=type c)and 3=count c;:()];
  if[null op:.kafka.i.comparisonOf c 0;:()];
  if[(op<6)and(-11h=type c 2)and not .kafka.i.isConstant[meansGlobal]c 2;op:.kafka.i.reversed op;c:c 0 2 1];
  if[not(-11h=type c 1)and .kafka.i.isConstant[meansGlobal]c 2;:()];
  v:{[qkafkaTree] eval qkafkaTree}c 2;
  if[(op<6)and 0<=type v;:()];
  enlist[(.kafka.i.comparisonNames op;c 1;v;c 2)],.z.s[meansGlobal]1_constraints}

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

/ Adds the bound until, if some constraint gives msgtime an upper bound.
.kafka.i.narrowUntil:{[bounds;constraints]
  if[not count constraints;:bounds];
  if[0Wp=end:min .kafka.i.latestTime each constraints;:bounds];
  / The library refuses a reversed range.
  .kafka.i.put[bounds;`until;$[`msgtime in key bounds;end|bounds`msgtime;end]]}

/ A time after which a constraint accepts no message, or 0Wp.
.kafka.i.latestTime:{[constraint]
  op:constraint 0;
  v:constraint 2;
  if[not(`msgtime=constraint 1)and(abs[type v]in 12 14h)and(0<count v)and op in`eq`lt`le`in`within;:0Wp];
  if[(any null v)or any(`,.kafka.i.names constraint 3)like".z.*";:0Wp];
  if[not("d"$v:max v)within 1971.01.01 2200.01.01;:0Wp];
  $[-14h=type v;"p"$v+1;v]}

/ Adds the bound key or filter for a constraint with = or in. The library drops only the rows that q
/ would, and still takes the columns and their types from every message.
.kafka.i.narrowValues:{[bounds;constraint]
  column:constraint 1;
  v:constraint 2;
  if[(not constraint[0]in`eq`in)or(not count v)or column in`topic`partition`offset`msgtime;:bounds];
  if[not$[0h=type v;all 10h=type each v;abs[type v]in 5 6 7 8 9 11h];:bounds];
  if[column=`msgkey;:$[11h=abs type v;.kafka.i.put[bounds;`key;(),v];bounds]];
  .kafka.i.put[bounds;`filter;.kafka.i.put[$[`filter in key bounds;bounds`filter;(`$())!()];column;(),v]]}

/ Sets an entry whatever the types of the others.
.kafka.i.put:{[dict;name;item] others:(enlist name)_ dict; (key[others],name)!{[v] first v} each (enlist each value others),enlist enlist item}
