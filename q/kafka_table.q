/ Putting rows into q tables, and widening the columns whose types were inferred. kafka.q loads this.

/ A global table's columns and types, or () if there is no such global.
.kafka.i.columnTypes:{[name]
  if[(::)~t:.kafka.i.global name;:()];
  if[not .Q.qt t;'"type the target ",string[name]," is not a table"];
  type each flip 0!t}

.kafka.i.firstRow:{[t] count[keys t]!1 sublist 0!t}

.kafka.i.keepRejects:{[name;rejects]
  if[null name;:(::)];
  $[()~.kafka.i.columnTypes name;name set 3!rejects;name upsert rejects];}

/ Whether rows can be upserted as they are. An enumeration or foreign key
/ takes plain values of its key's type, which upsert checks.
.kafka.i.fits:{[target;colTypes;rows;inferred]
  if[not(key colTypes)~cols rows;:0b];
  have:value colTypes;
  got:value type each flip rows;
  if[not all(have=got)or(have=0h)or have within 20 76h;:0b];
  if[not count general:(where 98h=colTypes),inferred inter where 0h=colTypes;:1b];
  old:flip 0!.kafka.i.global target;
  not any .kafka.i.mustWiden'[old general;flip[rows]general]}

.kafka.i.mustWiden:{[old;new] $[98h=type old;not .kafka.i.canAppend[old;new];.kafka.i.isUntyped[old;new]or not null .kafka.i.widerType[old;new]]}

/ Whether new can be appended to the column old in place. q turns a list of like dictionaries into
/ a table, which then accepts only dictionaries with the same names and types, at every depth.
.kafka.i.canAppend:{[old;new]
  if[not 98h=type old;:type[old]in 0h,type new];
  if[not 98h=type new;:0b];
  $[cols[old]~cols new;all .kafka.i.canAppend'[value flip old;value flip new];0b]}

/ Whether old holds nothing but ::, and new has a real type for it to take.
.kafka.i.isUntyped:{[old;new] $[not(::)~first old;0b;(0h=type new)and(::)~first new;0b;all(::)~/:old]}

/ The type that the column old, or each list in it, must change to in order to hold new: longs become
/ floats and dates become timestamps, provided that no value changes. Null if it stays as it is.
.kafka.i.widerType:{[old;new]
  types:type each $[0 0h~type each(old;new);(first old;first new);(old;new)];
  if[not any types~/:(7 9h;14 12h);:0Nh];
  if[0h=type old;if[not all types[0]=type each old;:0Nh]];
  $[old~types[0]$types[1]$old;types 1;0Nh]}

/ A column of n nulls that can be joined to model.
.kafka.i.nulls:{[n;model] $[type[model]within 1 76h;n#first 0#model;n#enlist$[type[item:first model]within 1 19h;0#item;::]]}

/ Rewrites a table with the added columns and wider types that rows need, and upserts rows.
/ Only the columns named in inferred may change type.
.kafka.i.widen:{[target;rows;inferred]
  keyCount:count keys .kafka.i.global target;
  old:flip 0!.kafka.i.global target;
  new:flip rows;
  names:distinct key[old],key new;
  columns:{[target;old;new;inferred;name]
    a:$[name in key old;old name;.kafka.i.nulls[count first old;new name]];
    b:$[name in key new;new name;.kafka.i.nulls[count first new;a]];
    / Plain values would make a plain list of an enumeration or foreign key.
    if[type[a]within 20 76h;:(a;$[type[a]=type b;b;key[a]$b])];
    if[not name in inferred;
      if[type[a]within 1 19h;if[not type[a]=type b;
        '"column ",string[name]," of ",string[target]," is ",.Q.t[type a],", and the option types makes it ",.Q.t type b]];
      :(a;b)];
    if[.kafka.i.isUntyped[a;b];a:.kafka.i.nulls[count a;b]];
    if[not null wider:.kafka.i.widerType[a;b];a:wider$a];
    (a;b)}[target;old;new;inferred] each names;
  joined:flip names!.kafka.i.concat each columns;
  / Pick the last row of each key. upsert fails if a column of dictionaries is a table on one side only.
  target set$[keyCount;keyCount!joined last each value group(keyCount#names)#joined;joined]}

/ Joins columns end to end. q turns a list of like dictionaries into a table, which cannot be joined to
/ other lists. Those are copied an item at a time, after a leading :: that keeps the result a list.
.kafka.i.concat:{[columns]
  if[not 98h in type each columns;:raze columns];
  places:raze til[count columns],/:'til each count each columns;
  1_{[columns;place] $[count place;columns[place 0]place 1;::]}[columns] each enlist[()],places}

/ Joins the columns of the same name in some tables.
.kafka.i.join:{[pieces]
  if[1=count pieces;:first pieces];
  names:cols each pieces;
  owners:(raze(count each names)#'til count pieces)group raze names;
  flip key[owners]!{[pieces;name;at]
    columns:{[name;t] t name}[name] each pieces at;
    $[1=count at;first columns;.kafka.i.concat columns]}[pieces]'[key owners;value owners]}
