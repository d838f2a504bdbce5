/ Upserting by any type of key. kafka.q loads this, and qkafka ingest sends the lambda as
/ one line to a q that has no kafka.q. So it uses no other .kafka name, and nothing follows it.

/ peachq's upsert adds a second row for a key that is a list, a guid or null.
.kafka.i.upsert:{[qkafkaName;qkafkaRows]
  qkafkaPlain:{[t;rows]
    if[not count names:keys t;:1b];
    if[1=count([k:enlist"ab"]v:1#0)upsert([]k:enlist"ab";v:1#1);:1b];
    if[any(type each value flip key t)in 0 2 98h;:0b];
    not any{[column] $[type[column]in 0 2 98h;1b;any null column]} each flip[rows]names};
  qkafkaMerge:{[t;rows]
    joined:(0!t)upsert rows;
    / in and group do not match whole items where atoms and lists are mixed.
    ids:{[column] $[0h<>type column;column;1<count distinct type each column;-8!'column;column]} each(names:keys t)#flip joined;
    column:ids first names;
    near:$[98h=type column;til count joined;where column in count[t]_column];
    same:near value group flip[ids]near;
    places:@[til count joined;first each same;:;last each same];
    count[names]!joined places where not til[count joined]in raze 1_'same};
  $[qkafkaPlain[get qkafkaName;qkafkaRows];qkafkaName upsert qkafkaRows;qkafkaName set qkafkaMerge[get qkafkaName;qkafkaRows]];}
