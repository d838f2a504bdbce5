{[qkafkaDeadline;qkafkaCall]
  if[qkafkaInTime:.z.p<qkafkaDeadline;value qkafkaCall];
  (qkafkaInTime;.z.p)}
