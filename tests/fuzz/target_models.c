/* Models in the binary and the text format. */
#include "protobuf/textproto.h"
#include "session/formats.h"
#include "tensorflow/read/model.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/guards.h"
#include "tests/fuzz/message_mutation.h"
#include "tests/fuzz/written.h"

#include <zlib.h>

#define VARIABLES "testdata/affine/variables/variables"

static void offer_checkpoint(Arena *arena, const char *prefix) {
    static const char *const endings[] = {".index", ".data-00000-of-00001"};
    for (int i = 0; i < LENGTH(endings); i++) {
        offer_file(arena, formatted(arena, "%s%s", prefix, endings[i]),
                   real_file(arena, formatted(arena, VARIABLES "%s", endings[i])));
    }
}

/* No byte of a model says whether to widen it or to put a checkpoint beside it, so the input's size decides those. */
static void read_model(Arena *arena, Bytes input) {
    offer_file(arena, "model.meta", input);
    if (input.size % 2 || bytes_start_with(input, "\x08")) {
        offer_checkpoint(arena, "model");
    }
    exercise_command(arena, "model.meta", input);
    const ModelChoice choice = {.checkpoint = bytes_start_with(input, "\x08") ? "model" : NULL};
    const Model *model = model_open(arena, guarded_catalog(arena), "model.meta", &choice);
    model_nodes(model);
    model_lookup(model, "x");
    exercise_model(arena, model, input.size % 5 == 0);
}

static void add_binary_models(Arena *arena, Inputs *seeds) {
    add_real_files(arena, seeds, "testdata/*.pb");
    add_real_files(arena, seeds, "testdata/*/*.pb");
    add_real_files(arena, seeds, "testdata/*/*/*.pb");
    add_real_files(arena, seeds, "testdata/*/*.meta");
}

static ProtobufCMessage *message_of(Arena *arena, Bytes input) {
    const TfModel *model = (const TfModel *)model_from_bytes(arena, guarded_catalog(arena), input, "the input");
    return model->meta ? (ProtobufCMessage *)model->meta : (ProtobufCMessage *)model->graph;
}

static Bytes mutate_model(Arena *arena, Bytes input, Dice *dice) {
    return message_mutated(arena, message_of(arena, input), dice);
}

static void write_text(Arena *arena, Sink *sink, const void *message) {
    textproto_write(sink, message);
}

static Bytes gzipped(Arena *arena, Bytes bytes) {
    enum { GZIP_WINDOW = 16 + MAX_WBITS, FRAME_BYTES = 64 };
    const uInt room = bytes.size + FRAME_BYTES;
    Bytef *packed = arena_array(arena, room, 1);
    z_stream stream = {.next_in = (Bytef *)bytes.data, .avail_in = bytes.size, .next_out = packed, .avail_out = room};
    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return (Bytes){packed, stream.total_out};
}

static void add_text_models(Arena *arena, Inputs *seeds) {
    Inputs binary = {0};
    add_real_files(arena, &binary, "testdata/*.pb");
    add_real_files(arena, &binary, "testdata/*/*.meta");
    for (int i = 0; i < binary.count; i++) {
        PUSH(arena, seeds, written_by(arena, write_text, message_of(arena, binary.items[i])));
    }
    PUSH(
        arena, seeds,
        bytes_of("# rarer spellings\nnode <name: 'a' \"\\x41\\101\\n\\u00e9\", op: 'Const'; device: '' attr: [{key: "
                 "'dtype' value {type: 1}}, {key: 'value' value {tensor {dtype: DT_FLOAT tensor_shape {dim {size: 0x3}}"
                 " float_val: [-inf, 1.5e-3f, nan]}}}]>"));
    PUSH(arena, seeds, gzipped(arena, seeds->items[seeds->count - 1]));
}

const FuzzTarget graph_target = {"graph", read_model, add_binary_models, mutate_model};
const FuzzTarget text_target = {"text", read_model, add_text_models};
