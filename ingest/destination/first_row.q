{[qkafkaName]
  qkafkaTable:@[get;qkafkaName;{[e] ::}];
  $[.Q.qt qkafkaTable;count[keys qkafkaTable]!1 sublist 0!qkafkaTable;::]}
