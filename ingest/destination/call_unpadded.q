{[qkafkaFunction;qkafkaName;qkafkaSent;qkafkaAsColumns;qkafkaChanges]
  qkafkaRows:{[column;padded] $[padded;-1_column;column]}'[qkafkaSent 1;til[count qkafkaSent 0]in qkafkaSent 2];
  if[not qkafkaAsColumns;qkafkaRows:flip qkafkaSent[0]!qkafkaRows];
  value$[99h=type qkafkaChanges;(qkafkaFunction;qkafkaName;qkafkaRows;qkafkaChanges);(qkafkaFunction;qkafkaName;qkafkaRows)];}
