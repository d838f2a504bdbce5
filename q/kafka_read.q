/ A topic as a table: reads and schemas. kafka.q loads this.

/ Returns a chunk's rows, having stored its rejects.
.kafka.i.unpack:{[chunk] .kafka.i.keepRejects[chunk 1;chunk 2]; .kafka.i.rows chunk 0}

/ Decode payloads with no broker, to try options or to replay the rejects table.
/ @param payloads (any) a string or bytes, a list of them, or a table with a column bytes or data
/ @param opts (dict) the decoding options of .kafka.sub, or ::
.kafka.decode:{[payloads;opts] .kafka.i.unpack .kafka.i.call[`decode;(payloads;opts)]}

/ Gives each chunk of a read to f, and returns f's results.
.kafka.i.eachChunk:{[h;spec;settings;f]
  id:.kafka.i.send[`read;(h;spec;settings)];
  run:{[f;id]
    results:enlist(::);
    while[not(::)~chunk:.kafka.i.call[`chunk;enlist id];
      if[count chunk;results,:enlist f .kafka.i.unpack chunk]];
    1_results};
  @[run f;id;{[id;e] .kafka.i.call[`stop;enlist id];'e}id]}

/ A large result comes as tables of one column each, and a very large column as several.
.kafka.i.read:{[h;spec;settings]
  pieces:.kafka.i.eachChunk[h;spec;settings;{[rows] rows}];
  .kafka.i.join pieces where 98h=type each pieces}

/ Read a topic as far as it has been written at the call.
/ @param spec (symbol) a topic, or (topic;opts)
/ @throws kafka a message does not decode, an option is bad, or the topic does not exist
.kafka.read:{[h;spec] .kafka.i.read[h;spec;::]}

/ Give the rows of .kafka.read to f a batch at a time, in constant memory.
/ @return (long) the number of rows
.kafka.chunks:{[h;spec;f]
  if[not .kafka.i.isFunction f;'"type f must be a function of one argument"];
  sum 0,.kafka.i.eachChunk[h;spec;enlist[`chunked]!enlist 1b;{[f;rows] if[count rows;f rows];count rows}f]}

.kafka.i.sample:{[h;spec] .kafka.i.read[h;spec;enlist[`sample]!enlist .kafka.SAMPLE]}

/ The meta of a read, from the last .kafka.SAMPLE messages of each partition.
.kafka.schema:{[h;spec] meta .kafka.i.sample[h;spec]}
