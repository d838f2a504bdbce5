/ Selects on a topic: checking a query, and reading the rows and column types that it needs. kafka.q loads this.

/ A functional select on a topic, which fetches and builds only what it needs.
/ The arguments after spec are those of ?[t;constraints;by;columns].
/ @throws type one of those is malformed
.kafka.select:{[h;spec;constraints;groups;columns]
  .kafka.i.checkWhere constraints;
  .kafka.i.checkBy[groups;columns];
  .kafka.i.checkCols[groups;columns];
  query:(constraints;groups;columns);
  rows:.kafka.i.fetch[h;spec;query;{[name] 1b}];
  .[{[qkafkaRows;qkafkaQuery] ?[qkafkaRows;qkafkaQuery 0;qkafkaQuery 1;qkafkaQuery 2]};(rows;query);.kafka.i.explain[query;cols rows]]}

/ Signals a query's error. For an unknown name, q's error is only that name.
.kafka.i.explain:{[query;columns;e]
  if[not e in string .kafka.i.names[query]except columns,`type`length`rank;'e];
  '"kafka ",e," is neither a column nor a global; as a value, a symbol is enlisted: (=;`sym;enlist`",e,")"}

.kafka.i.isNothing:{[argument] (argument~(::))or argument~()}

.kafka.i.isNamed:{[argument] $[99h=type argument;11h=type key argument;0b]}

.kafka.i.checkWhere:{[constraints]
  if[.kafka.i.isNothing[constraints]or 11h=type constraints;:(::)];
  isConstraint:{[c] $[0h=t:type c;(1<count c)or not 0h=type first c;abs[t]in 1 11h]};
  if[not$[0h=type constraints;all isConstraint each constraints;0b];
    '"type where is a list of parse trees, such as enlist(=;`sym;enlist`AAPL) or ((>;`px;1.5);(<;`size;100)), or () for every row"];}

.kafka.i.checkBy:{[groups;columns]
  if[.kafka.i.isNothing[groups]or .kafka.i.isNamed[groups]or -1h=type groups;:(::)];
  / An exec may group by one column or parse tree, and on kdb+ by a list of columns.
  isExec:(type[groups]in -11 0h)or .kafka.i.onKdb and 11h=type groups;
  if[.kafka.i.isNothing[columns]or not isExec;
    '"type by is a dictionary of names to columns or parse trees, such as (enlist`sym)!enlist`sym, or 0b for no groups"];}

.kafka.i.checkCols:{[groups;columns]
  if[.kafka.i.isNothing[columns]or .kafka.i.isNamed columns;:(::)];
  if[(-1h=type groups)or(type[columns]in -10 10 99h)or(11h=type columns)and 1<count columns;
    '"type cols is a dictionary of names to columns or parse trees, such as `px`total!(`px;(sum;`size)), or () for every column; with by (), it may be one column or parse tree"];}

/ The rows and columns that a query could use.
/ @param query (list) (constraints;by;columns) and any later arguments of ?
/ @param meansGlobal (function) whether a name in the query means the global of that name
.kafka.i.fetch:{[h;spec;query;meansGlobal]
  query:{[part] $[(::)~part;();part]} each query;
  names:distinct .kafka.i.names query;
  only:$[count query 2;distinct names,`${[name] (name?".")#name} each string names;::];
  uses:.kafka.i.textUses[meansGlobal;query];
  symbols:uses[`symbols],uses[`group]except uses[`other],.kafka.i.declared spec;
  / Row numbers count from the start of the topic.
  leading:$[`i in names;();.kafka.i.simpleConstraints[meansGlobal]query 0];
  t:.kafka.i.fetchNarrowed[h;spec;`only`symbols`strings!(only;symbols;uses`like);names;leading];
  .kafka.i.checkText[t;uses];
  t}

.kafka.i.declared:{[spec] $[99h<>type opts:last spec;`$();not`types in key opts;`$();99h=type opts`types;key opts`types;`$()]}

.kafka.i.fetchNarrowed:{[h;spec;settings;names;leading]
  readWith:{[h;spec;settings;name;item] .kafka.i.read[h;spec;.kafka.i.put[settings;name;item]]}[h;spec;settings];
  bounds:.kafka.i.narrowUntil[.kafka.i.narrow/[(`$())!();leading];leading];
  narrow:.kafka.i.narrowValues/[bounds;leading];
  t:readWith[`narrow;narrow];
  if[not count narrow;:t];
  / A name that we took for a global has turned out to be a column.
  if[any(raze .kafka.i.names each leading[;3])in cols t;:readWith[`narrow;::]];
  if[not count bounds;:t];
  / The fetched messages may lack a column that the rest of the topic has.
  unknown:names where not(names in cols t)or .kafka.i.isGlobal each names;
  if[(count t)and not count unknown;:t];
  sample:flip readWith[`sample;.kafka.SAMPLE];
  lacking:$[count t;unknown inter key sample;key sample]except cols t;
  flip flip[t],lacking!.kafka.i.nulls[count t] each sample lacking}

/ Text columns

/ The names in a query by how it uses them:
/   symbols  compared with symbols
/   like     matched with a pattern
/   group    grouped by
/   unseen   looked up by in, among values that we cannot see
/   other    used in any other way that could tell strings from symbols
.kafka.i.textUses:{[meansGlobal;query]
  phrases:{[part] $[99h<>type part;enlist part;count part;value part;enlist()]};
  groups:phrases query 1;
  isColumn:{[tree] -11h=type tree};
  columns:phrases query 2;
  pairs:raze(.kafka.i.usesIn[meansGlobal;1b] each query 0),.kafka.i.usesIn[meansGlobal;0b] each groups where not isColumn each groups;
  pairs,:raze .kafka.i.usesIn[meansGlobal;0b] each columns where not isColumn each columns;
  pairs,:`group,/:groups where isColumn each groups;
  uses:`symbols`like`group`unseen`other;
  uses!{[pairs;use] (`$()),last each pairs where use=first each pairs}[pairs,enlist``] each uses}

/ Whether the head of a parse tree is one of some keywords. A host may parse one to its name or to its value.
.kafka.i.isCall:{[tree;keywords] any first[tree]~/:keywords,.kafka.i.keywordValues keywords}

.kafka.i.keywordValues:`not`and`or`upper`lower`count`first`last!(not;and;or;upper;lower;count;first;last)

/ A (use;name) pair for each name in a parse tree.
/ @param isTest (boolean) whether the tree must give one boolean for each row
.kafka.i.usesIn:{[meansGlobal;isTest;tree]
  if[-11h=type tree;:enlist`other,tree];
  if[not(0h=type tree)and 1<count tree;:()];
  if[(2=count tree)and(-11h=type tree 1)and .kafka.i.isCall[tree;`count`first`last];:()];
  op:$[3=count tree;.kafka.i.comparisonOf tree 0;0N];
  if[null op;:raze .z.s[meansGlobal;isTest and .kafka.i.isCall[tree;`not`and`or]] each tree];
  op:.kafka.i.comparisonNames op;
  side:{[usesIn;meansGlobal;isTest;op;operand;other]
    if[(0h=type operand)and 2=count operand;if[.kafka.i.isCall[operand;`upper`lower];operand:operand 1]];
    $[-11h=type operand;enlist .kafka.i.comparedAs[meansGlobal;isTest;op;other],operand;usesIn[meansGlobal;0b;operand]]}[.z.s;meansGlobal;isTest;op];
  side[tree 1;tree 2],$[op in`in`within`like;.z.s[meansGlobal;0b;tree 2];side[tree 2;tree 1]]}

.kafka.i.variables:{[tree] $[-11h=t:type tree;enlist tree;0h=t;(`$()),raze .z.s each tree;`$()]}

/ The use of a column that is compared with the parse tree other.
.kafka.i.comparedAs:{[meansGlobal;isTest;op;other]
  if[op=`like;:`like];
  if[(0h=type other)and 3=count other;if[(($)~other 0)and any other[1]~/:(enlist`;enlist`symbol;"S");:`symbols]];
  variables:.kafka.i.variables[other]except key`.q;
  / A user's function may have effects, and must not run an extra time.
  visible:(all meansGlobal each variables)and not any 100h<={[v] $[(::)~v;0h;type v]} each .kafka.i.global each variables;
  / Only the type is wanted. A tree that names a column fails, and gives none.
  v:$[visible and(op=`in)or .kafka.i.isConstant[meansGlobal]other;@[{[qkafkaTree] eval qkafkaTree};other;{[e] ::}];::];
  $[11h=abs type v;`symbols;
    not(::)~v;`other;
    op=`in;$[visible;`other;`unseen];
    / These comparisons give one boolean for a symbol, and never for a string.
    isTest;`symbols;
    `other]}

/ Signals where q would compare text with symbols, and give a bare 'type or the wrong rows.
.kafka.i.checkText:{[t;uses]
  if[not count names:(raze uses`symbols`unseen)inter cols t;:(::)];
  text:names where{[column] $[(0h=type column)and 0<count column;any(type each column)in 4 10h;0b]} each flip[t]names;
  if[count bad:text inter uses`symbols;
    '"type column ",string[first bad]," is compared with symbols, but holds a zero byte, a list or a dictionary; use the option key or filter"];
  if[count bad:string text;
    '"type column ",bad[0]," is text, and the select cannot see whether the list after in holds symbols or strings: write ",bad[0]," in `symbol$x for symbols, or ",bad[0]," in `$x for strings"];}
