/* A block of B is packed to stay in the second-level cache, and strips of A pass over it from the first. */
#include "kernels/cpu/gemm.h"

#include "kernels/cpu/blas.h"

#include <math.h>
#include <string.h>

enum {
    B_BLOCK_BYTES = 256 << 10,
    STRIP_ROW_BYTES = 1536,
    /* Rows of a transposed A that are packed together, so that whole cache lines of it are used. */
    PACKED_ROWS = 16 * STRIP_ROWS,
    /* Multiply-adds that take as long as moving one element. */
    MOVE_COST = 8,
};

typedef struct Job {
    const Cpu *cpu;
    const Gemm *gemm;
    const char *a, *b;
    char *c, *workspace;
} Job;

typedef struct Range {
    int64_t first, end;
} Range;

/* One thread's share of one product. */
typedef struct Share {
    const Gemm *gemm;
    const RealKernels *kernels;
    int size;
    const char *a, *b;
    char *c;
    int64_t c_stride;
    Range rows, columns, depth;
    char *panels, *strips, *patch;
    Piece *pieces;
} Share;

static int64_t length(Range range) {
    return range.end - range.first;
}

static Range block_at(Range whole, int64_t first, int64_t size) {
    return (Range){first, least(first + size, whole.end)};
}

static Tile tile_of(const Share *s, const char *data, const Matrix *m, int64_t row, int64_t column) {
    return (Tile){(char *)data + (row * m->row_stride + column * m->column_stride) * s->size, m->row_stride,
                  m->column_stride};
}

static void pack_b(const Share *s, Range depth, Range columns) {
    const Gemm *g = s->gemm;
    const int64_t segment = g->b_segments ? g->patches->depth : g->depth;
    for (int64_t k = depth.first; k < depth.end;) {
        const int64_t count = least(segment - k % segment, depth.end - k);
        const char *start = g->b_segments ? s->b + g->b_segments[k / segment] * s->size : s->b;
        const Tile b = tile_of(s, start, &g->b, k % segment, columns.first);
        s->kernels->pack_panels(s->panels + (k - depth.first) * s->kernels->panel_width * s->size, length(depth), &b,
                                count, length(columns));
        k += count;
    }
}

static void multiply_strip(const Share *s, Tile a, Range rows, Range depth, Range columns) {
    const int64_t *c_rows = s->gemm->c_rows;
    Strip strip = {a, s->panels, {0}, (int)length(rows), length(depth), length(columns), depth.first > s->depth.first};
    for (int64_t row = rows.first; row < rows.end; row++) {
        strip.c[row - rows.first] = s->c + ((c_rows ? c_rows[row] : row * s->c_stride) + columns.first) * s->size;
    }
    s->kernels->multiply(&strip);
}

/* Rows of a matrix are used where they lie; rows of patches are gathered a strip at a time. */
static void multiply_by_rows(const Share *s, Range depth, Range columns) {
    const Gemm *g = s->gemm;
    PatchReader reader = {0};
    if (g->patches) {
        reader = patch_reader(g->patches, s->a, s->size, s->rows.first, depth.first, length(depth), s->pieces);
    }
    for (int64_t row = s->rows.first; row < s->rows.end; row += STRIP_ROWS) {
        const Range rows = block_at(s->rows, row, STRIP_ROWS);
        const Tile a = g->patches ? (Tile){s->strips, g->block_depth, 1} : tile_of(s, s->a, &g->a, row, depth.first);
        for (int64_t i = 0; g->patches && i < length(rows); i++) {
            read_patch(&reader, s->strips + i * g->block_depth * s->size);
        }
        multiply_strip(s, a, rows, depth, columns);
    }
}

static void pack_a(const Share *s, Range rows, Range depth) {
    const Gemm *g = s->gemm;
    if (!g->patches) {
        const Tile a = tile_of(s, s->a, &g->a, rows.first, depth.first);
        s->kernels->pack_strips(s->strips, length(depth), &a, length(depth), length(rows));
        return;
    }
    PatchReader reader = patch_reader(g->patches, s->a, s->size, depth.first, rows.first, length(rows), s->pieces);
    for (int64_t k = 0; k < length(depth); k++) {
        read_patch(&reader, s->patch);
        s->kernels->pack_strips(s->strips + k * STRIP_ROWS * s->size, length(depth), &(Tile){s->patch, 1, 0}, 1,
                                length(rows));
    }
}

static void multiply_by_columns(const Share *s, Range depth, Range columns) {
    for (int64_t first = s->rows.first; first < s->rows.end; first += PACKED_ROWS) {
        const Range packed = block_at(s->rows, first, PACKED_ROWS);
        pack_a(s, packed, depth);
        for (int64_t row = first; row < packed.end; row += STRIP_ROWS) {
            const Tile a = {s->strips + (row - first) * length(depth) * s->size, 1, STRIP_ROWS};
            multiply_strip(s, a, block_at(packed, row, STRIP_ROWS), depth, columns);
        }
    }
}

static void multiply_share(const Share *s) {
    const Gemm *g = s->gemm;
    for (int64_t column = s->columns.first; column < s->columns.end; column += g->block_columns) {
        const Range columns = block_at(s->columns, column, g->block_columns);
        int64_t k = s->depth.first;
        do { /* with no depth at all, C is still cleared */
            const Range depth = block_at(s->depth, k, g->block_depth);
            pack_b(s, depth, columns);
            (g->a.column_stride == 1 ? multiply_by_rows : multiply_by_columns)(s, depth, columns);
            k = depth.end;
        } while (k < s->depth.end);
    }
}

static bool multiply_with_blas(const Cpu *cpu, const Share *s) {
    const Gemm *g = s->gemm;
    const Tile a = tile_of(s, s->a, &g->a, s->rows.first, s->depth.first);
    const Tile b = tile_of(s, s->b, &g->b, s->depth.first, s->columns.first);
    const Tile c = tile_of(s, s->c, &(Matrix){s->c_stride, 1, NULL}, s->rows.first, s->columns.first);
    return blas_multiply(cpu->blas, g->type, length(s->rows), length(s->columns), length(s->depth), &a, &b, &c);
}

/* Share `part` of `total`, in whole units. */
static Range share_of(int64_t total, int64_t unit, int parts, int64_t part) {
    const int64_t units = ceil_div(total, unit);
    return (Range){least(share_start(units, parts, part) * unit, total),
                   least(share_start(units, parts, part + 1) * unit, total)};
}

/* Sets where a thread's packed blocks lie, and returns their size. */
static int64_t lay_out_blocks(const Gemm *g, char *memory, Share *s) {
    const int64_t size = type_size(g->type);
    int64_t used = 0;
    const int64_t panels = claim_workspace(&used, g->block_depth * g->block_columns * size);
    const int64_t strips = claim_workspace(&used, (g->block_depth + 1) * PACKED_ROWS * size);
    const int64_t patch = claim_workspace(&used, PACKED_ROWS * size);
    const int64_t pieces =
        claim_workspace(&used, g->patches ? 2 * most(g->block_depth, PACKED_ROWS) * (int64_t)sizeof(Piece) : 0);
    if (s) {
        s->panels = memory + panels;
        s->strips = memory + strips;
        s->patch = memory + patch;
        s->pieces = (Piece *)(memory + pieces);
    }
    return used;
}

static int task_count(const Gemm *g) {
    return g->batch_parts * g->depth_parts * g->row_parts * g->column_parts;
}

/* Parts of the depth after the first leave their sums here. */
static char *partial_sums(const Job *job, int64_t depth_part) {
    const Gemm *g = job->gemm;
    return job->workspace + task_count(g) * g->thread_bytes +
           (depth_part - 1) * g->rows * g->columns * type_size(g->type);
}

static void run_task(const void *argument, int64_t task, int thread) {
    const Job *job = argument;
    const Gemm *g = job->gemm;
    Share s = {g, real_kernels(job->cpu, g->type), type_size(g->type)};
    lay_out_blocks(g, job->workspace + task * g->thread_bytes, &s);
    s.columns = share_of(g->columns, s.kernels->panel_width, g->column_parts, task % g->column_parts);
    task /= g->column_parts;
    s.rows = share_of(g->rows, STRIP_ROWS, g->row_parts, task % g->row_parts);
    task /= g->row_parts;
    const int64_t depth_part = task % g->depth_parts;
    s.depth = share_of(g->depth, 1, g->depth_parts, depth_part);
    const Range batch = share_of(g->batch, 1, g->batch_parts, task / g->depth_parts);
    for (int64_t i = batch.first; i < batch.end && length(s.rows) > 0; i++) {
        s.a = job->a + g->a.batch_offsets[i] * s.size;
        s.b = job->b + g->b.batch_offsets[i] * s.size;
        s.c = depth_part ? partial_sums(job, depth_part) : job->c + g->c.batch_offsets[i] * s.size;
        s.c_stride = depth_part ? g->columns : g->c.row_stride;
        if (!g->uses_blas || !multiply_with_blas(job->cpu, &s)) {
            multiply_share(&s);
        }
    }
}

static void add_partial_sums(const void *argument, int64_t part, int thread) {
    const Job *job = argument;
    const Gemm *g = job->gemm;
    const Range range = share_of(g->rows * g->columns, CACHE_LINE, task_count(g), part);
    const int64_t start = range.first * type_size(g->type);
    for (int i = 1; i < g->depth_parts; i++) {
        job->cpu->loops->scalars[SCALAR_ADD][g->type](length(range), job->c + start, job->c + start,
                                                      partial_sums(job, i) + start, NULL);
    }
}

void gemm_run(const Cpu *cpu, const Gemm *gemm, const char *a, const char *b, char *c, char *workspace) {
    const Job job = {cpu, gemm, a, b, c, workspace};
    pool_run(cpu->pool, task_count(gemm), run_task, &job);
    pool_run(cpu->pool, gemm->depth_parts > 1 ? task_count(gemm) : 0, add_partial_sums, &job);
}

/* The time of the largest share, in multiply-adds. */
static double share_cost(const Gemm *g, int panel_width) {
    const double rows = (double)round_up(ceil_div(g->rows, g->row_parts), STRIP_ROWS);
    const double columns = (double)round_up(ceil_div(g->columns, g->column_parts), panel_width);
    const double depth = (double)ceil_div(g->depth, g->depth_parts);
    const double moved = depth * columns + rows * depth + rows * columns * (g->depth_parts > 1 ? 3 : 1);
    return (double)ceil_div(g->batch, g->batch_parts) * (rows * columns * depth + MOVE_COST * moved);
}

/* Tries every way to write the threads as a product of four splits. */
static void choose_splits(Gemm *g, int threads, int panel_width) {
    const bool may_split_depth = g->batch == 1 && !g->c_rows && g->c.row_stride == g->columns;
    Gemm trial = *g;
    double best = INFINITY;
    for (trial.batch_parts = (int)least(threads, g->batch); trial.batch_parts >= 1; trial.batch_parts--) {
        const int each = threads / trial.batch_parts;
        for (trial.depth_parts = 1; trial.depth_parts <= (may_split_depth ? clamp(g->depth, 1, each) : 1);
             trial.depth_parts++) {
            for (trial.column_parts = 1; trial.column_parts <= each / trial.depth_parts; trial.column_parts++) {
                trial.row_parts = each / trial.depth_parts / trial.column_parts;
                if (share_cost(&trial, panel_width) < best) {
                    best = share_cost(&trial, panel_width);
                    *g = trial;
                }
            }
        }
    }
}

/* The size of equal blocks, in whole units, that are no larger than `limit`. */
static int64_t even_block(int64_t total, int64_t limit, int64_t unit) {
    return round_up(ceil_div(most(total, 1), ceil_div(most(total, 1), limit)), unit);
}

int64_t gemm_plan(Cpu *cpu, Gemm *g) {
    const int size = type_size(g->type);
    const int panel_width = real_kernels(cpu, g->type)->panel_width;
    const double work = (double)g->batch * (double)g->rows * (double)g->columns * (double)(g->depth + MOVE_COST);
    choose_splits(g, threads_for(cpu, work / 4), panel_width);
    g->block_depth = even_block(ceil_div(g->depth, g->depth_parts), STRIP_ROW_BYTES / size, CACHE_LINE / size);
    const int64_t widest = B_BLOCK_BYTES / size / g->block_depth / panel_width * panel_width;
    g->block_columns = even_block(round_up(ceil_div(g->columns, g->column_parts), panel_width), widest, panel_width);
    g->thread_bytes = lay_out_blocks(g, NULL, NULL);
    g->uses_blas = !g->patches && blas_is_faster(cpu, g->type, g->rows, g->columns, g->depth);
    return task_count(g) * g->thread_bytes + (g->depth_parts - 1) * g->rows * g->columns * size;
}
