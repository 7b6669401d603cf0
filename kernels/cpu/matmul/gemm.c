/* The loops around the GEMM microkernel. A block of B is packed so that it stays in the L2 cache, and strips of A,
 * which fit in L1, are multiplied by it in turn. Meanwhile the data that will be packed next is prefetched. */
#include "kernels/cpu/matmul/gemm.h"

#include "kernels/cpu/blas.h"

#include <string.h>

/* The rows of A are prefetched this many bytes ahead of the current strip. */
enum { LEAD_BYTES = 4096 };

typedef struct Job {
    const Cpu *cpu;
    const Gemm *gemm;
    GemmOperands operands;
    char *workspace;
} Job;

typedef struct Range {
    int64_t first, end;
} Range;

/* The part of a GEMM that one thread computes. */
typedef struct Share {
    const Gemm *gemm;
    const RealKernels *kernels;
    int size;
    GemmOperands at; /* the operands of the current item of the batch */
    int64_t c_stride;
    Range rows, columns, depth;
    char *memory; /* its workspace, which GemmBlocks divides */
    Strip strip;
} Share;

static int64_t length(Range range) {
    return range.end - range.first;
}

static Range block_at(Range whole, int64_t first, int64_t size) {
    return (Range){min_i64(first, whole.end), min_i64(first + size, whole.end)};
}

static Tile tile_of(const Share *s, const char *data, const Matrix *m, int64_t row, int64_t column) {
    return (Tile){(char *)data + (row * m->row_stride + column * m->column_stride) * s->size, m->row_stride,
                  m->column_stride};
}

static Lookahead lookahead_of(const Share *s, const char *data, const Matrix *m, Range rows, Range columns) {
    const bool by_rows = m->column_stride == 1;
    const int64_t runs = length(by_rows ? rows : columns);
    const int64_t run_bytes = length(by_rows ? columns : rows) * s->size;
    const int64_t stride = (by_rows ? m->row_stride : m->column_stride) * s->size;
    const char *start = tile_of(s, data, m, rows.first, columns.first).data;
    return stride == run_bytes ? lookahead_over(start, 1, runs * run_bytes, 0)
                               : lookahead_over(start, runs, run_bytes, stride);
}

static void pack_b(const Share *s, Range depth, Range columns) {
    const Gemm *g = s->gemm;
    const int64_t segment = g->b_segments ? g->patches->depth : g->depth;
    for (int64_t k = depth.first; k < depth.end;) {
        const int64_t count = min_i64(segment - k % segment, depth.end - k);
        const char *start = g->b_segments ? s->at.b + g->b_segments[k / segment] * s->size : s->at.b;
        const Tile b = tile_of(s, start, &g->b, k % segment, columns.first);
        s->kernels->pack_panels(s->strip.panels + (k - depth.first) * s->kernels->panel_width * s->size, length(depth),
                                &b, count, length(columns));
        k += count;
    }
}

static void multiply_strip(Share *s, Tile a, Range rows, Range depth, Range columns) {
    const Gemm *g = s->gemm;
    Strip *strip = &s->strip;
    const bool is_first = depth.first == s->depth.first;
    strip->a = a;
    strip->rows = (int)length(rows);
    strip->adds = !is_first || s->at.addend;
    for (int64_t row = rows.first, i = 0; row < rows.end; row++, i++) {
        strip->c[i] = s->at.c + ((g->c_rows ? g->c_rows[row] : row * s->c_stride) + columns.first) * s->size;
        strip->addends[i] =
            is_first && s->at.addend ? tile_of(s, s->at.addend, &g->addend, row, columns.first).data : strip->c[i];
    }
    s->kernels->multiply(strip);
}

/* A row-major A is read in place, without packing. */
static void multiply_by_rows(Share *s, Range depth, Range columns) {
    const Matrix *a = &s->gemm->a;
    const int64_t lead = round_up(ceil_div(LEAD_BYTES, max_i64(length(depth), 1) * s->size), STRIP_ROWS);
    for (int64_t row = s->rows.first; row < s->rows.end; row += STRIP_ROWS) {
        s->strip.ahead[AHEAD_IN_A] = lookahead_of(s, s->at.a, a, block_at(s->rows, row + lead, STRIP_ROWS), depth);
        multiply_strip(s, tile_of(s, s->at.a, a, row, depth.first), block_at(s->rows, row, STRIP_ROWS), depth, columns);
    }
}

static PatchReader reader_at(const Share *s, int64_t position, Range taps) {
    Piece *pieces = (Piece *)(s->memory + s->gemm->blocks.pieces);
    return patch_reader(s->gemm->patches, s->at.a, s->size, position, taps.first, length(taps), pieces);
}

/* When A is an im2col matrix, its rows are gathered a strip at a time. */
static void multiply_by_patches(Share *s, Range depth, Range columns) {
    const Tile a = {s->memory + s->gemm->blocks.strips, s->gemm->block_depth, 1};
    PatchReader reader = reader_at(s, s->rows.first, depth);
    for (int64_t row = s->rows.first; row < s->rows.end; row += STRIP_ROWS) {
        const Range rows = block_at(s->rows, row, STRIP_ROWS);
        for (int64_t i = 0; i < length(rows); i++) {
            read_patch(&reader, a.data + i * a.row_stride * s->size);
        }
        multiply_strip(s, a, rows, depth, columns);
    }
}

static void pack_a(const Share *s, Range rows, Range depth) {
    const Gemm *g = s->gemm;
    char *strips = s->memory + g->blocks.strips;
    if (!g->patches) {
        const Tile a = tile_of(s, s->at.a, &g->a, rows.first, depth.first);
        s->kernels->pack_strips(strips, length(depth), &a, length(depth), length(rows));
        return;
    }
    const Tile patch = {s->memory + g->blocks.patch, 1, 0};
    PatchReader reader = reader_at(s, depth.first, rows);
    for (int64_t k = 0; k < length(depth); k++) {
        read_patch(&reader, patch.data);
        s->kernels->pack_strips(strips + k * STRIP_ROWS * s->size, length(depth), &patch, 1, length(rows));
    }
}

/* A transposed A is packed into strips first. */
static void multiply_by_columns(Share *s, Range depth, Range columns) {
    const Gemm *g = s->gemm;
    for (int64_t first = s->rows.first; first < s->rows.end; first += PACKED_ROWS) {
        const Range packed = block_at(s->rows, first, PACKED_ROWS);
        const bool is_last = packed.end == s->rows.end;
        pack_a(s, packed, depth);
        if (!g->patches) {
            s->strip.ahead[AHEAD_IN_A] =
                lookahead_of(s, s->at.a, &g->a, block_at(s->rows, is_last ? s->rows.first : packed.end, PACKED_ROWS),
                             is_last ? block_at(s->depth, depth.end, g->block_depth) : depth);
        }
        for (int64_t row = first; row < packed.end; row += STRIP_ROWS) {
            const Tile a = {s->memory + g->blocks.strips + (row - first) * length(depth) * s->size, 1, STRIP_ROWS};
            multiply_strip(s, a, block_at(packed, row, STRIP_ROWS), depth, columns);
        }
    }
}

static void multiply_block(Share *s, Range depth, Range columns) {
    const Gemm *g = s->gemm;
    s->strip.panels = s->at.packed ? s->at.packed : s->memory + g->blocks.panels;
    s->strip.depth = length(depth);
    s->strip.columns = length(columns);
    if (!s->at.is_packed) {
        pack_b(s, depth, columns);
    }
    const int64_t bytes = length(depth) * round_up(length(columns), s->kernels->panel_width) * s->size;
    const bool is_last = depth.end == s->depth.end;
    if (s->at.is_packed) {
        s->strip.ahead[AHEAD_IN_B] =
            lookahead_over(s->at.packed + bytes, !is_last || columns.end < s->columns.end, bytes, 0);
    } else if (!g->b_segments) {
        s->strip.ahead[AHEAD_IN_B] =
            lookahead_of(s, s->at.b, &g->b, block_at(s->depth, is_last ? s->depth.first : depth.end, g->block_depth),
                         is_last ? block_at(s->columns, columns.end, g->block_columns) : columns);
    }
    (g->a.column_stride != 1 ? multiply_by_columns
     : g->patches            ? multiply_by_patches
                             : multiply_by_rows)(s, depth, columns);
    if (s->at.packed) {
        s->at.packed += bytes;
    }
}

static void multiply_share(Share *s) {
    for (int64_t column = s->columns.first; column < s->columns.end; column += s->gemm->block_columns) {
        int64_t k = s->depth.first;
        do { /* runs at least once, so that a depth of 0 still clears C */
            const Range depth = block_at(s->depth, k, s->gemm->block_depth);
            multiply_block(s, depth, block_at(s->columns, column, s->gemm->block_columns));
            k = depth.end;
        } while (k < s->depth.end);
    }
}

static void multiply_one_row(const Share *s) {
    const Gemm *g = s->gemm;
    const Tile b = tile_of(s, s->at.b, &g->b, s->depth.first, s->columns.first);
    char *c = s->at.c + s->columns.first * s->size;
    if (s->at.addend) {
        memcpy(c, s->at.addend + s->columns.first * s->size, length(s->columns) * s->size);
    } else {
        memset(c, 0, length(s->columns) * s->size);
    }
    s->kernels->add_row_product(c, s->at.a + s->depth.first * s->size, &b, length(s->depth), length(s->columns));
}

static bool multiply_with_blas(const Cpu *cpu, const Share *s) {
    const Gemm *g = s->gemm;
    const Tile a = tile_of(s, s->at.a, &g->a, s->rows.first, s->depth.first);
    const Tile b = tile_of(s, s->at.b, &g->b, s->depth.first, s->columns.first);
    const Tile c = tile_of(s, s->at.c, &(Matrix){s->c_stride, 1, NULL}, s->rows.first, s->columns.first);
    if (s->at.addend) {
        const Tile addend = tile_of(s, s->at.addend, &g->addend, s->rows.first, s->columns.first);
        cpu->loops->copy(&c, &addend, length(s->rows), length(s->columns), s->size);
    }
    return blas_multiply(cpu->blas, g->type, length(s->rows), length(s->columns), length(s->depth), &a, &b, &c,
                         s->at.addend != NULL);
}

/* Splits `total` into `parts` ranges of whole units, and returns range number `part`. */
static Range share_of(int64_t total, int64_t unit, int parts, int64_t part) {
    if (parts == 1) {
        return (Range){0, total};
    }
    const int64_t units = ceil_div(total, unit);
    return (Range){min_i64(share_start(units, parts, part) * unit, total),
                   min_i64(share_start(units, parts, part + 1) * unit, total)};
}

/* When the depth is split among threads, each part but the first leaves its sums here, to be added to C afterwards. */
static char *partial_sums(const Job *job, int64_t depth_part) {
    const Gemm *g = job->gemm;
    return job->workspace + gemm_tasks(g) * g->blocks.bytes +
           (depth_part - 1) * g->rows * g->columns * type_size(g->type);
}

static void run_task(const void *argument, int64_t task, int thread) {
    const Job *job = argument;
    const Gemm *g = job->gemm;
    const GemmOperands *all = &job->operands;
    Share s = {g, real_kernels(job->cpu, g->type), type_size(g->type), *all,
               .memory = job->workspace + task * g->blocks.bytes};
    s.at.packed = all->packed ? all->packed + task * g->packed_bytes : NULL;
    s.columns = share_of(g->columns, s.kernels->panel_width, g->column_parts, task % g->column_parts);
    task /= g->column_parts;
    s.rows = share_of(g->rows, STRIP_ROWS, g->row_parts, task % g->row_parts);
    task /= g->row_parts;
    const int64_t depth_part = task % g->depth_parts;
    s.depth = share_of(g->depth, 1, g->depth_parts, depth_part);
    s.c_stride = depth_part ? g->columns : g->c.row_stride;
    const Range batch = share_of(g->batch, 1, g->batch_parts, task / g->depth_parts);
    for (int64_t i = batch.first; i < batch.end && length(s.rows) > 0; i++) {
        s.at.a = all->a + g->a.batch_offsets[i] * s.size;
        s.at.b = all->b + g->b.batch_offsets[i] * s.size;
        s.at.c = depth_part ? partial_sums(job, depth_part) : all->c + g->c.batch_offsets[i] * s.size;
        s.at.addend = all->addend && !depth_part ? all->addend + g->addend.batch_offsets[i] * s.size : NULL;
        if (gemm_is_one_row(g)) {
            multiply_one_row(&s);
        } else if (!g->uses_blas || !multiply_with_blas(job->cpu, &s)) {
            multiply_share(&s);
        }
    }
}

static void add_partial_sums(const void *argument, int64_t part, int thread) {
    const Job *job = argument;
    const Gemm *g = job->gemm;
    const Range range = share_of(g->rows * g->columns, CACHE_LINE, gemm_tasks(g), part);
    const int64_t start = range.first * type_size(g->type);
    char *c = job->operands.c + start;
    for (int i = 1; i < g->depth_parts; i++) {
        job->cpu->loops->scalars[SCALAR_ADD][g->type](length(range), c, c, partial_sums(job, i) + start, NULL);
    }
}

void gemm_run(const Cpu *cpu, const Gemm *gemm, GemmOperands operands, char *workspace) {
    const Job job = {cpu, gemm, operands, workspace};
    pool_run(cpu->pool, gemm_tasks(gemm), run_task, &job);
    if (gemm->depth_parts > 1) {
        pool_run(cpu->pool, gemm_tasks(gemm), add_partial_sums, &job);
    }
}
