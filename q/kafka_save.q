/ Writing a table into a staged day of .kafka.rdb. kafka.q loads this.

/ Empties a global table, and keeps `g# where it was.
.kafka.i.empty:{[name] name set flip{[column] $[`g=attr column;`g#0#column;0#column]} each flip .kafka.i.global name;}

/ The column that a table is parted by, or null. Only the default, sym, may be missing.
.kafka.i.partedColumn:{[parted;name;t]
  if[99h=type parted;parted:$[name in key parted;parted name;::]];
  if[(::)~parted;:$[`sym in cols t;`sym;`]];
  if[not -11h=type parted;'"type option parted must give ",string[name]," a column's name"];
  if[not parted in`,cols t;'"kafka option parted: ",string[name]," has no column ",string parted];
  parted}

/ The indexes that sort a table by each column in turn. Equal rows keep their order.
/ kafka_peachq.q replaces this and .kafka.i.splay.
.kafka.i.order:{[t] {[order;column] order iasc column order}/[til count t;reverse value flip t]}

/ Writes t to folder, enumerated against the sym file in work.
.kafka.i.splay:{[work;folder;t;parted]
  t:.Q.en[hsym`$work;t];
  (hsym`$folder)set$[null parted;t;@[t;parted;`p#]];}

.kafka.i.stageTable:{[work;parted;name]
  t:.kafka.i.global name;
  if[count keys t;'string[name]," is keyed"];
  / Each column becomes a file, and a message can choose a column's name.
  if[count bad:cols[t]where{[text] (any"/#"in text)or"."=first text,"."} each string cols t;
    '"column ",string[first bad]," of ",string[name]," cannot be the name of a file"];
  parted:.kafka.i.partedColumn[parted;name;t];
  sortBy:distinct(parted,1 sublist`time`msgtime inter cols t)except`;
  / An enumeration in memory has its own domain, which the database does not.
  t:flip{[column] $[type[column]within 20 76h;value column;column]} each flip t;
  if[(0<count t)and 0<count sortBy;t:t .kafka.i.order sortBy#t];
  / .Q.en replaces the global sym with the file's, which would change the values of columns enumerated against it.
  domain:.kafka.i.global`sym;
  failure:.[.kafka.i.splay;(work;work,"/day/",string[name],"/";t;parted);{[e] e}];
  if[not(::)~domain;`sym set domain];
  if[10h=type failure;'"writing ",string[name],": ",failure];}
