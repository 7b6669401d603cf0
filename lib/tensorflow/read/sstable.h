/* LevelDB's table, which both formats of checkpoint are kept in, and its checksum. */
#ifndef GTAPE_TENSORFLOW_READ_SSTABLE_H
#define GTAPE_TENSORFLOW_READ_SSTABLE_H

#include "base/text.h"

typedef struct Record {
    Bytes key;
    Bytes value;
} Record;

typedef VECTOR(Record) Records;

/* Every record, with each block's checksum verified. The values point into `file`. */
Records sstable_read(Arena *arena, Bytes file, const char *name);

/* Continues a CRC-32C, which starts at 0. */
uint32_t crc32c(uint32_t crc, Bytes bytes);

/* The form in which a checksum is stored. */
uint32_t crc32c_masked(uint32_t crc);

#endif
