{[qkafkaApply;qkafkaName;qkafkaRows;qkafkaChanges]
  qkafkaBefore:get qkafkaName;
  .[{[qkafkaApply;qkafkaName;qkafkaRows;qkafkaChanges]
      if[count qkafkaRows:qkafkaApply[qkafkaName;qkafkaRows;qkafkaChanges];qkafkaName upsert qkafkaRows];};
    (qkafkaApply;qkafkaName;qkafkaRows;qkafkaChanges);
    {[qkafkaName;qkafkaBefore;qkafkaError] qkafkaName set qkafkaBefore;'qkafkaError}[qkafkaName;qkafkaBefore]];}
