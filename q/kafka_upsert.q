/ Upserting by any type of key. kafka.q loads this, and qkafka ingest sends the lambda as
/ one line to a q that has no kafka.q. So it uses no other .kafka name, and nothing follows it.

/ Upserts rows into the named table. peachq's upsert adds a second row for a key that is a list, a guid
/ or null, and cannot replace a cell with a dictionary. In those cases the table is merged here instead.
.kafka.i.upsert:{[qkafkaName;qkafkaRows]
  qkafkaCanUpsert:{[t;rows]
    if[not count names:keys t;:1b];
    if[1=count([k:enlist"ab"]v:1#0)upsert([]k:enlist"ab";v:1#1);:1b];
    if[any(type each value flip key t)in 0 2 98h;:0b];
    if[any{[column] $[0h=type column;99h in type each column;98h=type column]} each value flip rows;:0b];
    if[98h in type each value flip value t;:0b];
    not any{[column] $[type[column]in 0 2 98h;1b;any null column]} each flip[rows]names};
  qkafkaMerge:{[t;rows]
    / q turns a list of like dictionaries into a table, which cannot be joined to other lists.
    / So copy an item at a time, after a leading :: that keeps the result a list.
    join:{[old;new] 1_{[old;new;i] $[i<0;::;i<count old;old i;new i-count old]}[old;new] each -1+til 1+count[old]+count new};
    dictColumns:where(98h=type each flip 0!t)or 98h=type each flip cols[t]#rows;
    others:cols[t]except dictColumns;
    joined:$[count dictColumns;flip cols[t]#(flip(others#0!t)upsert others#rows),dictColumns!join'[flip[0!t]dictColumns;flip[rows]dictColumns];(0!t)upsert rows];
    / in and group do not match whole items where atoms and lists are mixed.
    ids:{[column] $[0h<>type column;column;1<count distinct type each column;-8!'column;column]} each(names:keys t)#flip joined;
    column:ids first names;
    candidates:$[98h=type column;til count joined;where column in count[t]_column];
    same:candidates value group flip[ids]candidates;
    places:@[til count joined;first each same;:;last each same];
    count[names]!joined places where not til[count joined]in raze 1_'same};
  $[qkafkaCanUpsert[get qkafkaName;qkafkaRows];qkafkaName upsert qkafkaRows;qkafkaName set qkafkaMerge[get qkafkaName;qkafkaRows]];}
