/ Applying changes to a keyed table. kafka.q loads this, and qkafka ingest sends the lambda as
/ one line to a q that has no kafka.q. So it uses no other .kafka name, and nothing follows it.

/ Applies the truncate, deletes and dropped columns in changes to a keyed table. Returns rows to upsert,
/ with the table's current values in the cells that the source left out because they had not changed.
.kafka.i.applyChanges:{[target;rows;changes]
  current:{[qkafkaName] get qkafkaName};
  / Messages hold the values of an enumeration or foreign key, not its indexes.
  unenumerate:{[column] $[type[column]within 20 76h;value column;column]};
  deleteRows:{[qkafkaName;qkafkaRows] ![qkafkaName;enlist@[count[get qkafkaName]#enlist 0b;qkafkaRows;:;1b];0b;`$()];};
  / The index of the row that has each key of wanted, or null. Filtering by one
  / column first is far cheaper than matching whole keys against the whole table.
  find:{[unenumerate;t;wanted]
    if[not count t;:count[wanted]#0N];
    columns:unenumerate each flip key t;
    / in and ? do not match whole items where atoms and lists are mixed.
    isMixed:{[existing;sought] $[(0<count existing)and 0h in(type existing;type sought);1<count distinct(type each existing),type each sought;0b]};
    serialize:{[columns;name] @[columns;name;{[column] {[item] -8!item} each column}]};
    mixed:key[columns]where isMixed'[value columns;flip[wanted]key columns];
    if[count mixed;columns:serialize/[columns;mixed];wanted:flip serialize/[flip wanted;mixed]];
    candidates:where columns[name]in wanted name:first key columns;
    $[count candidates;(candidates,0N)(flip{[candidates;column] column candidates}[candidates] each columns)?wanted;count[wanted]#0N]}[unenumerate];
  keyColumns:keys current target;
  if[count changes`keycols;if[not asc[keyColumns]~asc changes`keycols;
    '"the keys of ",string[target]," must be those of the messages: "," " sv string changes`keycols]];
  if[changes`truncate;target set 0#current target];
  if[count changes`deletes;
    deleted:find[current target;keyColumns#changes`deletes];
    if[count deleted:deleted where not null deleted;deleteRows[target;deleted]]];
  blank:{[column] $[type[column]within 1 76h;column count[column]#0N;count[column]#enlist$[type[item:first column]within 1 19h;0#item;::]]};
  if[count dropped:changes[`dropped]inter cols current target;
    target set count[keyColumns]!flip{[blank;columns;name] @[columns;name;blank]}[blank]/[flip 0!current target;dropped]];
  if[not count cells:changes`unchanged;:rows];
  old:flip 0!current target;
  indexes:find[current target;keyColumns#rows];
  cells:cells where(cells[`column]in key old)and not null indexes cells`row;
  kept:group cells`column;
  keep:{[unenumerate;old;indexes;new;name;at] @[new;name;{[at;values;column] @[column;at;:;values]}[at;unenumerate old[name]indexes at]]};
  flip keep[unenumerate;old;indexes]/[flip rows;key kept;cells[`row]value kept]}
