/* The doubles' cubin: a header, its shared arrays, and then a shared object for the host. Their PTX is the same,
 * with another header and a zero at its end. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_CUBIN_H
#define GTAPE_TESTS_CUDA_DOUBLES_CUBIN_H

#include <stddef.h>
#include <stdint.h>

/* Cubins outlive a build in caches, so the digit changes with this file or module_abi.h. */
#define CUBIN_MAGIC "DOUBLE2"

typedef struct {
    char magic[sizeof CUBIN_MAGIC];
    int32_t architecture;
    int32_t ptx_toolkit; /* the major version of CUDA that wrote this PTX, or 0 in a cubin */
    uint64_t array_count, object_size;
    uint64_t checksum; /* of all that follows the header */
} CubinHeader;

/* A __shared__ array that a kernel can reach. The addresses are relative to where the object is loaded. */
typedef struct {
    uint64_t entry_address, address, size;
} SharedArray;

static inline size_t cubin_body_size(const CubinHeader *header) {
    return header->array_count * sizeof(SharedArray) + header->object_size;
}

/* FNV-1a. */
static inline uint64_t cubin_checksum(const char *body, size_t size) {
    uint64_t hash = 0xCBF29CE484222325;
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ (unsigned char)body[i]) * 0x100000001B3;
    }
    return hash;
}

#endif
