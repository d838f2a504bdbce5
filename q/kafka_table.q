/ Putting rows into q tables, and widening those whose types were only sniffed. kafka.q loads this.

/ A global table's columns and types, or () if there is no such global.
.kafka.i.shape:{[name]
  if[(::)~t:.kafka.i.global name;:()];
  if[not .Q.qt t;'"type the target ",string[name]," is not a table"];
  type each flip 0!t}

.kafka.i.firstRow:{[t] count[keys t]!1 sublist 0!t}

.kafka.i.keepRejects:{[name;rejects]
  if[null name;:(::)];
  $[()~.kafka.i.shape name;name set 3!rejects;name upsert rejects];}

/ Whether rows can be upserted as they are. An enumeration or foreign key
/ takes plain values of its key's type, which upsert checks.
.kafka.i.fits:{[target;shape;rows;loose]
  if[not(key shape)~cols rows;:0b];
  have:value shape;
  got:value type each flip rows;
  if[not all(have=got)or(have=0h)or have within 20 76h;:0b];
  if[not count general:(where 98h=shape),loose inter where 0h=shape;:1b];
  old:flip 0!.kafka.i.global target;
  not any .kafka.i.mustWiden'[old general;flip[rows]general]}

.kafka.i.mustWiden:{[old;new] $[98h=type old;not .kafka.i.takes[old;new];.kafka.i.isBlank[old;new]or not null .kafka.i.widerType[old;new]]}

/ Whether a column can be appended to in place. Dictionaries that q has folded
/ into a table take only those with the same names and types, at every depth.
.kafka.i.takes:{[old;new]
  if[not 98h=type old;:type[old]in 0h,type new];
  if[not 98h=type new;:0b];
  $[cols[old]~cols new;all .kafka.i.takes'[value flip old;value flip new];0b]}

/ A column of nothing but :: takes the first real type that comes.
.kafka.i.isBlank:{[old;new] $[not(::)~first old;0b;(0h=type new)and(::)~first new;0b;all(::)~/:old]}

/ The type that a column, or each list in it, takes on meeting new: longs become
/ floats and dates timestamps, if no value changes by it. Null if it stays as it is.
.kafka.i.widerType:{[old;new]
  types:type each $[0 0h~type each(old;new);(first old;first new);(old;new)];
  if[not any types~/:(7 9h;14 12h);:0Nh];
  if[0h=type old;if[not all types[0]=type each old;:0Nh]];
  $[old~types[0]$types[1]$old;types 1;0Nh]}

/ A column of n nulls that can be joined to model.
.kafka.i.nulls:{[n;model] $[type[model]within 1 76h;n#first 0#model;n#enlist$[type[item:first model]within 1 19h;0#item;::]]}

/ Rewrites a table to hold rows whose sniffed columns have widened, and adds them.
.kafka.i.widen:{[target;rows;loose]
  keyCount:count keys .kafka.i.global target;
  old:flip 0!.kafka.i.global target;
  new:flip rows;
  names:distinct key[old],key new;
  columns:{[target;old;new;loose;name]
    a:$[name in key old;old name;.kafka.i.nulls[count first old;new name]];
    b:$[name in key new;new name;.kafka.i.nulls[count first new;a]];
    / Plain values would make a plain list of an enumeration or foreign key.
    if[type[a]within 20 76h;:(a;$[type[a]=type b;b;key[a]$b])];
    if[not name in loose;
      if[type[a]within 1 19h;if[not type[a]=type b;
        '"column ",string[name]," of ",string[target]," is ",.Q.t[type a],", and the option types makes it ",.Q.t type b]];
      :(a;b)];
    if[.kafka.i.isBlank[a;b];a:.kafka.i.nulls[count a;b]];
    if[not null wider:.kafka.i.widerType[a;b];a:wider$a];
    (a;b)}[target;old;new;loose] each names;
  joined:flip names!.kafka.i.concat each columns;
  / The last row of each key is picked, since an upsert cannot join columns that have folded differently.
  target set$[keyCount;keyCount!joined last each value group(keyCount#names)#joined;joined]}

/ Joins columns end to end. q folds like dictionaries into a table, which
/ joins to nothing else, so those are taken an item at a time behind a ::.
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
