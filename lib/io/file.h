/* Reads whole files. "-" is standard input. */
#ifndef GTAPE_IO_FILE_H
#define GTAPE_IO_FILE_H

#include "base/text.h"

#include <sys/stat.h>

/* Maps the file where it can, if the context has a watch (watch.h). The bytes last as long as the arena. */
Bytes file_read(Arena *arena, const char *path);

/* Never maps it, so the file may change afterwards. */
Bytes file_copy(Arena *arena, const char *path);

/* For a file that the user did not name. An archive can put a pipe or a link to a device there, which is refused. */
Bytes file_read_beside(Arena *arena, const char *path);

/* The last bytes of a regular file; empty if it has fewer, or cannot be read. */
Bytes file_ending(Arena *arena, const char *path, size_t size);

/* Empty unless the path names a file that can be mapped. */
Bytes file_map(Arena *arena, const char *path);

/* Gives back the memory that a mapped file takes. Its bytes stay as they are. */
void mapping_evict(Bytes mapping);

/* Whoever passes through a mapped file evicts it after each stretch of this many bytes. */
enum { RESIDENT_STRETCH = 4 << 20 };

static inline bool ends_resident_stretch(size_t offset, size_t size) {
    return offset / RESIDENT_STRETCH != (offset + size) / RESIDENT_STRETCH;
}

bool file_exists(const char *path);
bool is_folder(const char *path);
bool is_regular_file(const char *path);

static inline bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The bytes themselves, or what they unpack to if they are gzip. */
Bytes gunzipped(Arena *arena, Bytes bytes, const char *name);

/* "standard input" for "-". */
const char *file_display_name(const char *path);

/* Without regard to case. `extension` has no dot. */
bool has_extension(const char *path, const char *extension);

/* The same, or that and then .gz. */
bool has_inner_extension(const char *path, const char *extension);

#endif
