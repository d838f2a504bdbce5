/ Putting rows into q tables, and widening those whose types were only sniffed. kafka.q loads this.

/ A global table's columns and types, or () if there is no such global.
.kafka.i.shape:{[name]
  if[(::)~t:.kafka.i.global name;:()];
  if[not .Q.qt t;'"type the target ",string[name]," is not a table"];
  type each flip 0!t}

.kafka.i.keepRejects:{[name;rejects]
  if[null name;:(::)];
  $[()~.kafka.i.shape name;name set 3!rejects;name upsert rejects];}

/ Whether rows can be upserted as they are. Enumerations take symbols.
.kafka.i.fits:{[target;shape;rows;loose]
  if[not(key shape)~cols rows;:0b];
  have:value shape;
  got:value type each flip rows;
  if[not all(have=got)or(have=0h)or(have>19h)and got=11h;:0b];
  if[not count general:loose inter where 0h=shape;:1b];
  old:flip 0!.kafka.i.global target;
  not any{[old;new] .kafka.i.isBlank[old;new]or .kafka.i.isLongsBeforeFloats[old;new]}'[old general;flip[rows]general]}

/ A column of nothing but :: takes the first real type that comes.
.kafka.i.isBlank:{[old;new] $[not(::)~first old;0b;(0h=type new)and(::)~first new;0b;all(::)~/:old]}

.kafka.i.isLongsBeforeFloats:{[old;new] $[7h=type old;9h=type new;(0h=type old)and(0h=type new)and(7h=type first old)and 9h=type first new;all 9h=type each new;0b]}

.kafka.i.nulls:{[n;model] $[type model;n#first 0#model;n#enlist$[type[item:first model]within 1 19h;0#item;::]]}

/ Rewrites a table to hold rows whose sniffed columns have widened, and adds them.
.kafka.i.widen:{[target;rows;loose]
  keyCount:count keys .kafka.i.global target;
  old:flip 0!.kafka.i.global target;
  new:flip rows;
  names:distinct key[old],key new;
  columns:{[target;old;new;loose;name]
    a:$[name in key old;old name;.kafka.i.nulls[count first old;new name]];
    b:$[name in key new;new name;.kafka.i.nulls[count first new;a]];
    if[not name in loose;
      if[type[a]within 1 19h;if[not type[a]=type b;
        '"column ",string[name]," of ",string[target]," is ",.Q.t[type a],", and the option types makes it ",.Q.t type b]];
      :(a;b)];
    if[.kafka.i.isBlank[a;b];a:.kafka.i.nulls[count a;b]];
    if[.kafka.i.isLongsBeforeFloats[a;b];a:"f"$a];
    (a;b)}[target;old;new;loose] each names;
  joined:flip names!{[pair] pair[0],pair 1} each columns;
  / Joined even when keyed, so that both halves have the wider types.
  target set$[keyCount;(keyCount!count[first old]#joined)upsert count[first old]_joined;joined]}

/ Joins tables that have the same columns.
.kafka.i.join:{[pieces] $[1=count pieces;first pieces;flip names!{[pieces;name] raze{[name;t] t name}[name] each pieces}[pieces] each names:cols first pieces]}
