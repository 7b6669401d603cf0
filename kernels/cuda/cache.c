/* Each cache entry is one file, which holds a `CacheHeader`, the key and the contents. */
#include "kernels/cuda/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* A cache that passes the first size is pruned to the second. */
enum { MOST_CACHE_BYTES = 512 << 20, PRUNED_CACHE_BYTES = 384 << 20, DISK_BLOCK = 4096 };

typedef struct CacheHeader {
    uint64_t key_size;
    uint64_t size;
    uint64_t checksum;
} CacheHeader;

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Returns NULL if the environment names no folder for the cache. */
static const char *cache_folder(Arena *arena) {
    return variable("GTAPE_CACHE")      ? variable("GTAPE_CACHE")
           : variable("XDG_CACHE_HOME") ? formatted(arena, "%s/gtape", variable("XDG_CACHE_HOME"))
           : variable("HOME")           ? formatted(arena, "%s/.cache/gtape", variable("HOME"))
                                        : NULL;
}

static char *entry_path(Arena *arena, const char *key) {
    const char *folder = cache_folder(arena);
    const uint8_t *bytes = (const uint8_t *)key;
    return folder ? formatted(arena, "%s/%08lx%08lx.cubin", folder, crc32_z(0, bytes, strlen(key)),
                              adler32_z(1, bytes, strlen(key)))
                  : NULL;
}

static CacheHeader header_for(const char *key, Bytes contents) {
    return (CacheHeader){strlen(key), contents.size, crc32_z(0, contents.data, contents.size)};
}

static Bytes read_whole(Arena *arena, const char *path) {
    struct stat facts;
    if (!path || stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        return (Bytes){0};
    }
    uint8_t *data = arena_array(arena, facts.st_size, 1);
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(data, 1, facts.st_size, file) : 0;
    if (file) {
        fclose(file);
    }
    return (Bytes){data, size};
}

Bytes cache_find(Arena *arena, const char *key) {
    const char *path = entry_path(arena, key);
    const Bytes file = read_whole(arena, path);
    const size_t start = sizeof(CacheHeader) + strlen(key);
    if (file.size <= start || memcmp(file.data + sizeof(CacheHeader), key, strlen(key)) != 0) {
        return (Bytes){0};
    }
    const Bytes contents = {arena_copy(arena, file.data + start, file.size - start), file.size - start};
    const CacheHeader header = header_for(key, contents);
    utimensat(AT_FDCWD, path, NULL, 0); /* Pruning goes by this time. */
    return memcmp(file.data, &header, sizeof header) == 0 ? contents : (Bytes){0};
}

static void make_folders_of(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU); /* a failure shows when the file is created */
        *slash = '/';
    }
}

/* The entry is written to a temporary file and renamed, so other processes see all of it or none. */
void cache_store(Arena *arena, const char *key, Bytes contents) {
    char *path = entry_path(arena, key);
    if (!path) {
        return;
    }
    const CacheHeader header = header_for(key, contents);
    Text entry = {.arena = arena};
    text_append(&entry, &header, sizeof header);
    text_append(&entry, key, strlen(key));
    text_append(&entry, contents.data, contents.size);
    char *temporary = formatted(arena, "%s.XXXXXX", path);
    make_folders_of(path);
    const int file = mkstemp(temporary);
    if (file < 0) {
        return;
    }
    const bool is_written = write(file, entry.data, entry.size) == (ssize_t)entry.size;
    if (close(file) != 0 || !is_written || rename(temporary, path) != 0) {
        unlink(temporary);
    }
}

typedef struct CacheFile {
    const char *name;
    int64_t bytes;
    time_t last_use;
} CacheFile;

static int least_recent_first(const void *a, const void *b) {
    const time_t first = ((const CacheFile *)a)->last_use;
    const time_t second = ((const CacheFile *)b)->last_use;
    return (first > second) - (first < second);
}

/* The folder may be one in which the user keeps other files too. */
static bool is_entry(const char *name) {
    enum { DIGITS = 16 };
    return strspn(name, "0123456789abcdef") == DIGITS && str_equal(name + DIGITS, ".cubin");
}

static void close_folder(void *folder) {
    closedir(folder);
}

void cache_prune(Arena *arena) {
    const char *path = cache_folder(arena);
    DIR *folder = path ? opendir(path) : NULL;
    if (!folder) {
        return;
    }
    arena_defer(arena, close_folder, folder);
    VECTOR(CacheFile) files = {0};
    int64_t total = 0;
    struct stat facts;
    for (const struct dirent *item = NULL; (item = readdir(folder));) {
        if (is_entry(item->d_name) && fstatat(dirfd(folder), item->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0) {
            PUSH(
                arena, &files,
                (CacheFile){formatted(arena, "%s", item->d_name), round_up(facts.st_size, DISK_BLOCK), facts.st_mtime});
            total += files.items[files.count - 1].bytes;
        }
    }
    if (files.count == 0 || total <= MOST_CACHE_BYTES) {
        return;
    }
    qsort(files.items, files.count, sizeof(CacheFile), least_recent_first);
    for (int i = 0; i < files.count && total > PRUNED_CACHE_BYTES; total -= files.items[i++].bytes) {
        unlinkat(dirfd(folder), files.items[i].name, 0);
    }
}
