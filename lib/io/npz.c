#include "io/npy.h"

#include <minizip/unzip.h>
#include <stdio.h>

bool is_npz(Bytes bytes) {
    return bytes_start_with(bytes, "PK\3\4") || bytes_start_with(bytes, "PK\5\6");
}

/* minizip reads through these, so that an archive may come from a pipe. */
typedef struct Cursor {
    Bytes bytes;
    size_t at;
} Cursor;

static void *open_cursor(void *opaque, const void *name, int mode) {
    return opaque;
}

static uLong read_cursor(void *opaque, void *stream, void *buffer, uLong size) {
    Cursor *cursor = stream;
    const size_t count = size < cursor->bytes.size - cursor->at ? size : cursor->bytes.size - cursor->at;
    memcpy(buffer, cursor->bytes.data + cursor->at, count);
    cursor->at += count;
    return count;
}

static ZPOS64_T tell_cursor(void *opaque, void *stream) {
    return ((const Cursor *)stream)->at;
}

static long seek_cursor(void *opaque, void *stream, ZPOS64_T offset, int origin) {
    Cursor *cursor = stream;
    const size_t base = origin == ZLIB_FILEFUNC_SEEK_SET   ? 0
                        : origin == ZLIB_FILEFUNC_SEEK_CUR ? cursor->at
                                                           : cursor->bytes.size;
    if (offset > cursor->bytes.size - base) {
        return -1;
    }
    cursor->at = base + offset;
    return 0;
}

static int do_nothing(void *opaque, void *stream) {
    return 0;
}

static void close_archive(void *archive) {
    unzClose(archive);
}

/* A stored member stays where it is. Empty if the member is damaged. */
static Bytes member_bytes(Arena *arena, unzFile archive, Bytes whole, const unz_file_info64 *info, const char *name) {
    if (unzOpenCurrentFile(archive) != UNZ_OK) {
        return (Bytes){0};
    }
    const size_t start = unzGetCurrentFileZStreamPos64(archive);
    Bytes member = {0};
    if (info->compression_method != 0) {
        require_memory(arena, name, info->uncompressed_size > INT64_MAX ? INT64_MAX : (int64_t)info->uncompressed_size);
        uint8_t *data = arena_array(arena, info->uncompressed_size, 1);
        member.data = data;
        for (int size = 1; size > 0; member.size += most(size, 0)) {
            size = unzReadCurrentFile(archive, data + member.size,
                                      least((int64_t)(info->uncompressed_size - member.size), INT32_MAX));
        }
    } else if (start <= whole.size && info->uncompressed_size <= whole.size - start) {
        member = (Bytes){whole.data + start, info->uncompressed_size};
    }
    unzCloseCurrentFile(archive);
    return member.size == info->uncompressed_size && crc32_z(0, member.data, member.size) == info->crc ? member
                                                                                                       : (Bytes){0};
}

NamedTensors npz_read(Arena *arena, Bytes bytes, const char *name) {
    zlib_filefunc64_def access = {open_cursor, read_cursor, NULL,       tell_cursor,
                                  seek_cursor, do_nothing,  do_nothing, CLONE(arena, Cursor, &(Cursor){bytes})};
    unzFile archive = unzOpen2_64(name, &access);
    unz_global_info64 contents;
    if (!archive) {
        fail(arena, "%s is truncated, or is not a .npz archive", name);
    }
    arena_defer(arena, close_archive, archive);
    unzGetGlobalInfo64(archive, &contents);
    NamedTensors arrays = {0};
    char *member = arena_array(arena, UINT16_MAX + 1, 1);
    for (ZPOS64_T i = 0; i < contents.number_entry; i++) {
        unz_file_info64 info;
        if ((i ? unzGoToNextFile : unzGoToFirstFile)(archive) != UNZ_OK ||
            unzGetCurrentFileInfo64(archive, &info, member, UINT16_MAX + 1, NULL, 0, NULL, 0) != UNZ_OK) {
            fail(arena, "%s: the archive's index is damaged", name);
        }
        const char *key =
            substring(arena, member, strlen(member) - (has_extension(member, "npy") ? strlen(".npy") : 0));
        const char *label = formatted(arena, "'%s' in %s", key, name);
        const Bytes data = member_bytes(arena, archive, bytes, &info, label);
        if (!data.data) {
            fail(arena, "%s is damaged", label);
        }
        PUSH(arena, &arrays, (NamedTensor){key, npy_read(arena, data, label)});
    }
    return arrays;
}

/* minizip's writer seeks back, which a pipe cannot do. This one writes ZIP64 with stored members, front to back. */

enum { ZIP64_VERSION = 45, UTF8_NAMES = 1 << 11, FIRST_DOS_DATE = 0x21, ZIP64_EXTRA = 1 };

static void put(Text *text, uint64_t value, size_t size) {
    text_append(text, &value, size);
}

/* The fields that a member's own header and its entry in the index share. */
static void put_member(Text *text, uint32_t crc, const char *name, size_t extra_size) {
    put(text, ZIP64_VERSION, 2);
    put(text, UTF8_NAMES, 2);
    put(text, 0, 4); /* stored, at midnight */
    put(text, FIRST_DOS_DATE, 2);
    put(text, crc, 4);
    put(text, UINT64_MAX, 8); /* both sizes are in the extra field */
    put(text, strlen(name), 2);
    put(text, 4 + extra_size, 2);
}

static void put_name_and_extra(Text *text, const char *name, const uint64_t *extra, size_t extra_size) {
    text_append(text, name, strlen(name));
    put(text, ZIP64_EXTRA, 2);
    put(text, extra_size, 2);
    text_append(text, extra, extra_size);
}

static void put_ending(Text *index, uint64_t members, uint64_t start) {
    const uint64_t size = index->size;
    text_append(index, "PK\6\6", 4);
    put(index, 44, 8); /* the rest of this record */
    put(index, ZIP64_VERSION << 16 | ZIP64_VERSION, 4);
    put(index, 0, 8);
    text_append(index, (uint64_t[]){members, members, size, start}, 4 * sizeof(uint64_t));
    text_append(index, "PK\6\7\0\0\0\0", 8);
    put(index, start + size, 8);
    put(index, 1, 4); /* disks */
    text_append(index, "PK\5\6\0\0\0\0", 8);
    put(index, least((int64_t)members, UINT16_MAX) * 0x10001, 4);
    put(index, least((int64_t)size, UINT32_MAX), 4);
    put(index, least((int64_t)start, UINT32_MAX), 4);
    put(index, 0, 2);
}

void npz_write(Arena *arena, Sink *sink, const NamedTensors *arrays) {
    Text index = {.arena = arena};
    uint64_t offset = 0;
    for (int i = 0; i < arrays->count; i++) {
        const NpyFile file = npy_encode(arena, &arrays->items[i]);
        const char *name = formatted(arena, "%s.npy", arrays->items[i].name);
        if (strlen(name) > UINT16_MAX) {
            fail(arena, "the name '%.60s...' is too long for a .npz archive", name);
        }
        const uint32_t crc = crc32_z(crc32_z(0, file.header.data, file.header.size), file.data.data, file.data.size);
        const uint64_t size = file.header.size + file.data.size;
        const uint64_t extra[] = {size, size, offset};
        Text header = {.arena = arena};
        text_append(&header, "PK\3\4", 4);
        put_member(&header, crc, name, 2 * sizeof(uint64_t));
        put_name_and_extra(&header, name, extra, 2 * sizeof(uint64_t));
        sink_write(sink, header.data, header.size);
        sink_write(sink, file.header.data, file.header.size);
        sink_write(sink, file.data.data, file.data.size);
        offset += header.size + size;

        text_append(&index, "PK\1\2", 4);
        put(&index, ZIP64_VERSION, 2);
        put_member(&index, crc, name, sizeof extra);
        put(&index, 0, 6);          /* no comment, on the first disk, and */
        put(&index, 0, 4);          /* no attributes */
        put(&index, UINT32_MAX, 4); /* the offset is in the extra field */
        put_name_and_extra(&index, name, extra, sizeof extra);
    }
    put_ending(&index, arrays->count, offset);
    sink_write(sink, index.data, index.size);
}
