#include "session/rows.h"

#include "io/file.h"
#include "ops/formula.h"
#include "session/assignments.h"

static void read_rows(Arena *arena, RowFeed *feed, const Recipient *recipient, const char *spelling) {
    const Recipient of_rows = {recipient->name, recipient->type, UNKNOWN_SHAPE, recipient->position};
    const ValueRows read = values_read_rows(arena, spelling, &of_rows);
    feed->stream = read.stream;
    feed->rows = read.array;
    feed->mapping = read.mapping;
    if (read.stream) {
        feed->rows.stored = (Tensor){read.stream->type, read.stream->shape, NULL};
    } else if (!read.array.stored.type) {
        feed->rows.stored = *pick_array(arena, &read.whole, recipient->name, spelling);
    }
}

void session_add_row_feed(Session *session, TensorId tensor, const Recipient *recipient, const char *spelling) {
    Arena *arena = session->arena;
    RowFeed feed = {recipient->name, tensor};
    read_rows(arena, &feed, recipient, spelling);
    const Shape *all = &feed.rows.stored.shape;
    if (all->rank == 0 || (session->row_feeds.count && all->dims[0] != session_row_count(session))) {
        fail(arena, "--each: %s has the shape %s; it must have rows, and as many as any other file", spelling,
             shape_text(arena, all));
    }
    Shape shape = SCALAR_SHAPE;
    Shape batched = SHAPE(1);
    shape_extend(arena, &shape, all, 1, all->rank);
    shape_extend(arena, &batched, all, 1, all->rank);
    if (recipient->shape.rank == 0 && shape_equal(&shape, &SHAPE(1))) {
        shape = SCALAR_SHAPE; /* A table has a column even when its rows are scalars. */
    }
    const bool needs_batch = !shape_compatible(&shape, &recipient->shape);
    if (needs_batch && !shape_compatible(&batched, &recipient->shape)) {
        fail(arena, "--each: '%s' has the shape %s, and the rows of %s have %s", recipient->name,
             shape_text(arena, &recipient->shape), spelling, shape_text(arena, &shape));
    }
    feed.row = tensor_new(arena, recipient->type ? recipient->type : feed.rows.stored.type, &shape);
    feed.input = session_tensor(session, feed.row);
    importer_cut_to_value(session->importer, tensor,
                          needs_batch ? expand_dims(session->graph, feed.input, 0) : feed.input);
    PUSH(arena, &session->row_feeds, feed);
}

int64_t session_row_count(const Session *session) {
    return session->row_feeds.count ? session->row_feeds.items->rows.stored.shape.dims[0] : 0;
}

static const Tensor *stored_row(Arena *arena, const RowFeed *feed, int64_t row) {
    if (!feed->stream) {
        return npy_part(arena, &feed->rows, row * tensor_count(feed->row), &feed->row->shape);
    }
    Tensor *stored = tensor_new(arena, feed->stream->type, &feed->row->shape);
    feed->stream->read(feed->stream, row, stored);
    return stored;
}

static void load_row(Arena *arena, const RowFeed *feed, int64_t row) {
    const Tensor *stored = stored_row(arena, feed, row);
    const size_t bytes = tensor_bytes(stored);
    const Tensor *fitted = value_fitted(arena, stored, &(Recipient){feed->name, feed->row->type, stored->shape});
    memcpy(feed->row->data, fitted->data, tensor_bytes(fitted));
    if (ends_eviction_chunk(row * bytes, bytes)) {
        mapping_evict(feed->mapping);
    }
}

void session_load_row(const Session *session, int64_t row) {
    Arena *scratch = arena_child(session->arena);
    for (int i = 0; i < session->row_feeds.count && row < session_row_count(session); i++) {
        load_row(scratch, &session->row_feeds.items[i], row);
    }
    arena_context(scratch)->iteration = (uint64_t)row;
    arena_free(scratch);
}
