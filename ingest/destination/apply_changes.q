{[qkafkaName;qkafkaRows;qkafkaChanges]
  changed:{[t;rows;changes]
    if[changes`truncate;t:0#t];
    if[count changes`deletes;t:count[keys t]!(0!t)where not key[t]in keys[t]#changes`deletes];
    if[not count rows;:t];
    if[not count cells:changes`unchanged;:t upsert rows];
    places:key[t]?keys[t]#rows;
    cells:cells where places[cells`row]<count t;
    kept:group cells`column;
    keep:{[old;places;new;name;at] @[new;name;{[at;values;column] @[column;at;:;values]}[at;old[name]places at]]};
    t upsert flip keep[flip 0!t;places]/[flip rows;key kept;cells[`row]value kept]};
  qkafkaName set changed[get qkafkaName;qkafkaRows;qkafkaChanges];}
