/* Changes a protobuf message so that it stays well-formed. */
#ifndef GTAPE_TESTS_FUZZ_MESSAGE_MUTATION_H
#define GTAPE_TESTS_FUZZ_MESSAGE_MUTATION_H

#include "tests/fuzz/target.h"

#include <protobuf-c/protobuf-c.h>

/* Changes, drops or repeats a few values anywhere in it, and returns it packed. */
Bytes message_mutated(Arena *arena, ProtobufCMessage *message, Dice *dice);

#endif
