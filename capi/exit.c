/* Closes the open aliases when the process exits. */
#include "../cshim/exit.h"

#include "_cgo_export.h"

int qkafka_register_exit_handler(void) { return qkafka_at_exit(qkafkaExit); }
