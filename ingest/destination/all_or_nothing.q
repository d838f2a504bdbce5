{[qkafkaApply;qkafkaUpsert;qkafkaName;qkafkaRows;qkafkaChanges]
  qkafkaBefore:get qkafkaName;
  .[{[qkafkaApply;qkafkaUpsert;qkafkaName;qkafkaRows;qkafkaChanges]
      if[count qkafkaRows:qkafkaApply[qkafkaName;qkafkaRows;qkafkaChanges];qkafkaUpsert[qkafkaName;qkafkaRows]];};
    (qkafkaApply;qkafkaUpsert;qkafkaName;qkafkaRows;qkafkaChanges);
    {[qkafkaName;qkafkaBefore;qkafkaError] qkafkaName set qkafkaBefore;'qkafkaError}[qkafkaName;qkafkaBefore]];}
