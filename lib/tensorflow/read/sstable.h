/* Reads LevelDB's table format (SSTable), which both formats of checkpoint use. */
#ifndef GTAPE_TENSORFLOW_READ_SSTABLE_H
#define GTAPE_TENSORFLOW_READ_SSTABLE_H

#include "base/text.h"

typedef struct Record {
    Bytes key;
    Bytes value;
} Record;

typedef VECTOR(Record) Records;

/* Returns every record, after verifying each block's checksum. The values may point into `file`. */
Records sstable_read(Arena *arena, Bytes file, const char *name);

/* Extends a CRC-32C with more bytes. Start with 0. */
uint32_t crc32c(uint32_t crc, Bytes bytes);

/* Returns the masked form in which a checksum is stored. */
uint32_t crc32c_masked(uint32_t crc);

#endif
