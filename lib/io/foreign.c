#include "io/foreign.h"

#define PICTURE(kind) kind " picture; gtape reads PNG and JPEG, so convert it to one of those"
#define ARRAYS(kind) kind "; save its numbers with numpy.save, or as CSV"
#define PACKED(kind) "compressed with " kind "; unpack it, or use gzip"

/* In a signature, '?' matches any byte. No signature is plain text that a table could begin with. */
#define SIGNATURE(text) text, sizeof(text) - 1

static const struct {
    const char *signature;
    size_t size;
    const char *kind;
} formats[] = {
    {SIGNATURE("BM?????????????\0\0\0"), PICTURE("a BMP")},
    {SIGNATURE("GIF87a"), PICTURE("a GIF")},
    {SIGNATURE("GIF89a"), PICTURE("a GIF")},
    {SIGNATURE("RIFF????WEBP"), PICTURE("a WebP")},
    {SIGNATURE("II*\0"), PICTURE("a TIFF")},
    {SIGNATURE("MM\0*"), PICTURE("a TIFF")},
    {SIGNATURE("II+\0"), PICTURE("a TIFF")},
    {SIGNATURE("MM\0+"), PICTURE("a TIFF")},
    {SIGNATURE("\0???ftyphei"), PICTURE("a HEIC")},
    {SIGNATURE("\0???ftypavi"), PICTURE("an AVIF")},
    {SIGNATURE("\0\0\0\x0CjP  "), PICTURE("a JPEG 2000")},
    {SIGNATURE("RIFF????WAVE"), ARRAYS("a WAV sound")},
    {SIGNATURE("\x89HDF"), ARRAYS("an HDF5 file")},
    {SIGNATURE("MATLAB ?.? MAT-file"), ARRAYS("a MATLAB file")},
    {SIGNATURE("PAR1\x15"), ARRAYS("a Parquet file")},
    {SIGNATURE("ARROW1\0"), ARRAYS("an Arrow or Feather file")},
    {SIGNATURE("\x80\x02"), ARRAYS("a Python pickle")},
    {SIGNATURE("\x80\x03"), ARRAYS("a Python pickle")},
    {SIGNATURE("\x80\x04"), ARRAYS("a Python pickle")},
    {SIGNATURE("\x80\x05"), ARRAYS("a Python pickle")},
    {SIGNATURE("\xD0\xCF\x11\xE0"), "an Excel workbook; save its sheet as CSV"},
    {SIGNATURE("%PDF-"), "a PDF document; give the table or the picture itself"},
    {SIGNATURE("BZh?1AY&SY"), PACKED("bzip2")},
    {SIGNATURE("\xFD\x37zXZ"), PACKED("xz")},
    {SIGNATURE("\x28\xB5\x2F\xFD"), PACKED("zstd")},
    {SIGNATURE("version https://git-lfs"), "a Git LFS pointer; `git lfs pull` fetches the file itself"},
};

void refuse_foreign_format(Arena *arena, Bytes bytes, const char *name) {
    for (int i = 0; i < LENGTH(formats); i++) {
        const uint8_t *signature = (const uint8_t *)formats[i].signature;
        size_t at = 0;
        while (at < formats[i].size && at < bytes.size && (signature[at] == '?' || signature[at] == bytes.data[at])) {
            at++;
        }
        if (at == formats[i].size) {
            fail(arena, "%s is %s", name, formats[i].kind);
        }
    }
}
