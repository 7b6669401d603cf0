/* The gradients of a 3x3 convolution by Winograd's F(4x4, 3x3): a tile of 4x4 pixels takes 36 multiplications for each
 * pair of channels, where direct convolution takes 144.
 *
 * Its rounding error spreads over a tile, so exact zeros and ties do not stay exact. A forward pass needs them, since
 * they decide the gradients of ReLU and max pooling. So only the backward pass uses this method. */
#include "kernels/cpu/conv/winograd.h"

#include "kernels/cpu/matmul/gemm.h"

#include <stdatomic.h>
#include <string.h>

enum {
    TAPS = 3,
    SIDE = 4,               /* of an output tile */
    SPAN = SIDE + TAPS - 1, /* the side of the input that a tile's windows cover */
    POINTS = SPAN * SPAN,
    /* With fewer channels or tiles than these, the transforms cost more than they save. */
    MIN_CHANNELS = 32,
    MIN_TILES = 8,
    /* Tiles and channels are processed in chunks, so that each transformed array stays in the last-level cache. */
    CHUNK_BYTES = 4 << 20,
    MIN_CHUNK = 64,
};

/* The size of the images, and the position of the first tile in them. */
typedef struct WinogradImages {
    int64_t height, width, channels;
    int64_t top, left;
} WinogradImages;

/* A transformed array [POINTS][rows][columns] in the workspace. Each point's plane is one matrix of a batched GEMM. */
typedef struct WinogradPlanes {
    int64_t offset;
    int64_t columns;
    int64_t stride; /* in elements, from one point to the next */
} WinogradPlanes;

struct Winograd {
    Cpu *cpu;
    DType type;
    bool is_to_filter;
    WinogradImages x, y;
    int64_t tiles_down, tiles_across, tiles;
    int64_t tile_chunk, channel_chunk;
    WinogradPlanes of_x, of_y, of_filter; /* their rows are tiles, tiles and channels respectively */
    Gemm gemms[2][2];                  /* indexed by whether the chunk of tiles, and of channels, is a short last one */
    int64_t zeros, sinks, gemm_memory; /* offsets in the workspace */
};

/* One transform of one chunk, which the threads share. */
typedef struct TransformJob {
    const Winograd *w;
    char *workspace;
    TransformKind transform;
    const WinogradPlanes *planes;
    const WinogradImages *images; /* NULL for the filter */
    char *data;
    int64_t first, count; /* of the tiles, or of the filter's channels */
    int64_t first_channel, channels;
    int parts;
    atomic_bool *has_non_finite;
} TransformJob;

static bool reads_planes(TransformKind transform) {
    return transform >= TRANSFORM_TO_TILE;
}

/* Points `pixels` at a tile's pixels. Those outside the image read from zeros, or write to a sink that is never
 * read. */
static void find_pixels(const TransformJob *s, int64_t tile, int64_t part, char **pixels) {
    const Winograd *w = s->w;
    const WinogradImages *im = s->images;
    const int64_t size = type_size(w->type);
    const int side = s->transform == TRANSFORM_SPAN ? SPAN : SIDE;
    const int64_t image = tile / w->tiles_across / w->tiles_down;
    const int64_t top = tile / w->tiles_across % w->tiles_down * SIDE + im->top;
    const int64_t left = tile % w->tiles_across * SIDE + im->left;
    char *outside = s->workspace + (reads_planes(s->transform) ? w->sinks + part * w->x.channels * size : w->zeros);
    for (int64_t row = top; row < top + side; row++) {
        for (int64_t column = left; column < left + side; column++) {
            const bool is_inside = (uint64_t)row < (uint64_t)im->height && (uint64_t)column < (uint64_t)im->width;
            const int64_t pixel = (image * im->height + row) * im->width + column;
            *pixels++ = is_inside ? s->data + (pixel * im->channels + s->first_channel) * size : outside;
        }
    }
}

/* Points `taps` at one channel's filter taps. The input gradient uses the filter flipped. */
static void find_taps(const TransformJob *s, int64_t channel, char **taps) {
    const Winograd *w = s->w;
    for (int64_t tap = 0; tap < (int64_t)TAPS * TAPS; tap++) {
        const int64_t stored = w->is_to_filter ? tap : TAPS * TAPS - 1 - tap;
        taps[tap] = s->data + (stored * w->x.channels + channel) * w->y.channels * type_size(w->type);
    }
}

static void transform_part(const void *job, int64_t part, int thread) {
    const TransformJob *s = job;
    const int64_t size = type_size(s->w->type);
    const TransformKernel kernel = real_kernels(s->w->cpu, s->w->type)->transforms[s->transform];
    for (int64_t i = share_start(s->count, s->parts, part); i < share_start(s->count, s->parts, part + 1); i++) {
        char *square[POINTS];
        if (s->images) {
            find_pixels(s, s->first + i, part, square);
        } else {
            find_taps(s, s->first + i, square);
        }
        char *points = s->workspace + s->planes->offset + i * s->planes->columns * size;
        if (!kernel(square, points, s->planes->stride, s->channels)) {
            *s->has_non_finite = true;
        }
    }
}

static void transform_chunk(TransformJob s) {
    s.parts = threads_for(s.w->cpu, (double)(s.count * s.channels) * POINTS);
    pool_run(s.w->cpu->pool, s.parts, transform_part, &s);
}

static TransformJob over_tiles(TransformJob s, TransformKind transform, const WinogradPlanes *planes,
                               const WinogradImages *images, const char *data) {
    s.transform = transform;
    s.planes = planes;
    s.images = images;
    s.data = (char *)data;
    return s;
}

static void run_chunk(TransformJob tiles, int64_t first_channel, const char *first, const char *second, char *result) {
    const Winograd *w = tiles.w;
    char *of_x = tiles.workspace + w->of_x.offset;
    char *of_y = tiles.workspace + w->of_y.offset;
    char *of_filter = tiles.workspace + w->of_filter.offset;
    tiles.first_channel = first_channel;
    tiles.channels = min_i64(w->channel_chunk, w->x.channels - first_channel);
    const Gemm *gemm = &w->gemms[tiles.count < w->tile_chunk][tiles.channels < w->channel_chunk];
    const TransformJob filter = {w,
                                 tiles.workspace,
                                 .transform = !w->is_to_filter ? TRANSFORM_TAPS
                                              : tiles.first    ? TRANSFORM_ONTO_TAPS
                                                               : TRANSFORM_TO_TAPS,
                                 &w->of_filter,
                                 .data = w->is_to_filter ? result : (char *)second,
                                 first_channel,
                                 tiles.channels,
                                 .channels = w->y.channels,
                                 .has_non_finite = tiles.has_non_finite};
    if (w->is_to_filter) {
        transform_chunk(over_tiles(tiles, TRANSFORM_SPAN, &w->of_x, &w->x, first));
        gemm_run(w->cpu, gemm, (GemmOperands){of_x, of_y, of_filter}, tiles.workspace + w->gemm_memory);
        transform_chunk(filter);
        return;
    }
    if (tiles.first == 0 || w->channel_chunk < w->x.channels) {
        transform_chunk(filter);
    }
    gemm_run(w->cpu, gemm, (GemmOperands){of_y, of_filter, of_x}, tiles.workspace + w->gemm_memory);
    transform_chunk(over_tiles(tiles, TRANSFORM_TO_TILE, &w->of_x, &w->x, result));
}

bool winograd_run(const Winograd *w, const char *first, const char *second, char *result, char *workspace) {
    atomic_bool has_non_finite = false;
    memset(workspace + w->zeros, 0, max_i64(w->x.channels, w->y.channels) * type_size(w->type));
    for (int64_t tile = 0; tile < w->tiles && !has_non_finite; tile += w->tile_chunk) {
        const TransformJob tiles = {w,
                                    workspace,
                                    .first = tile,
                                    min_i64(w->tile_chunk, w->tiles - tile),
                                    .channels = w->y.channels,
                                    .has_non_finite = &has_non_finite};
        transform_chunk(w->is_to_filter ? over_tiles(tiles, TRANSFORM_TILE, &w->of_y, &w->y, second)
                                        : over_tiles(tiles, TRANSFORM_SPAN, &w->of_y, &w->y, first));
        for (int64_t channel = 0; channel < w->x.channels; channel += w->channel_chunk) {
            run_chunk(tiles, channel, first, second, result);
        }
    }
    return !has_non_finite;
}

static bool suits(const Convolution *c) {
    const WindowAxis *axes = c->window.axes;
    bool fits = c->mode != CONVOLVE_FORWARD && c->groups == 1 && axes[0].taps == 1 && axes[0].input == 1 &&
                axes[0].output == 1 && axes[0].pad == 0 && min_i64(c->window.channels, c->filters) >= MIN_CHANNELS;
    for (int i = 1; i < WINDOW_AXES; i++) {
        fits &= axes[i].taps == TAPS && axes[i].stride == 1 && axes[i].dilation == 1 && axes[i].output >= SIDE;
    }
    return fits;
}

/* Planes are an odd number of cache lines apart, so that a tile's points do not all fall in one cache set. */
static WinogradPlanes claim_planes(int64_t *used, int64_t rows, int64_t columns, int64_t size) {
    const int64_t stride = (ceil_div(rows * columns * size, CACHE_LINE) | 1) * CACHE_LINE / size;
    return (WinogradPlanes){claim_workspace(used, POINTS * stride * size), columns, stride};
}

static GemmMatrix matrix_in(Arena *arena, const WinogradPlanes *planes, bool is_transposed) {
    return matrix_spaced(arena, is_transposed ? 1 : planes->columns, is_transposed ? planes->columns : 1, POINTS,
                         planes->stride);
}

static Gemm gemm_for_chunk(Arena *arena, const Winograd *w, int64_t tiles, int64_t channels) {
    if (w->is_to_filter) {
        return (Gemm){w->type,
                      POINTS,
                      channels,
                      w->y.channels,
                      tiles,
                      matrix_in(arena, &w->of_x, true),
                      matrix_in(arena, &w->of_y, false),
                      matrix_in(arena, &w->of_filter, false)};
    }
    return (Gemm){w->type,
                  POINTS,
                  tiles,
                  channels,
                  w->y.channels,
                  matrix_in(arena, &w->of_y, false),
                  matrix_in(arena, &w->of_filter, true),
                  matrix_in(arena, &w->of_x, false)};
}

/* Returns a chunk size that splits `total` rows evenly into chunks of about CHUNK_BYTES or less. */
static int64_t chunk_of(int64_t total, int64_t row_bytes, int64_t unit) {
    const int64_t limit = max_i64(CHUNK_BYTES / POINTS / row_bytes, MIN_CHUNK);
    return min_i64(round_up(ceil_div(total, ceil_div(total, limit)), unit), total);
}

static int64_t lay_out(Arena *arena, Winograd *w) {
    const int64_t size = type_size(w->type);
    int64_t used = 0;
    w->channel_chunk = chunk_of(w->x.channels, w->y.channels * size, MIN_CHUNK);
    w->tile_chunk = chunk_of(w->tiles, (w->y.channels + w->channel_chunk) * size, STRIP_ROWS);
    w->of_x = claim_planes(&used, w->tile_chunk, w->channel_chunk, size);
    w->of_y = claim_planes(&used, w->tile_chunk, w->y.channels, size);
    w->of_filter = claim_planes(&used, w->channel_chunk, w->y.channels, size);
    w->zeros = claim_workspace(&used, max_i64(w->x.channels, w->y.channels) * size);
    w->sinks = claim_workspace(&used, w->cpu->threads * w->x.channels * size);
    w->gemm_memory = used;
    const int64_t tiles[] = {w->tile_chunk, (w->tiles - 1) % w->tile_chunk + 1};
    const int64_t channels[] = {w->channel_chunk, (w->x.channels - 1) % w->channel_chunk + 1};
    for (int i = 0; i < LENGTH(tiles); i++) {
        for (int j = 0; j < LENGTH(channels); j++) {
            w->gemms[i][j] = gemm_for_chunk(arena, w, tiles[i], channels[j]);
            used = max_i64(used, w->gemm_memory + gemm_plan(w->cpu, &w->gemms[i][j]));
        }
    }
    return used;
}

const Winograd *winograd_plan(Arena *arena, Launch *launch) {
    const Step *step = launch->step;
    const Convolution *c = step->convolution;
    if (!suits(c) || (step->origin && step->origin->pass == PASS_FORWARD)) {
        return NULL;
    }
    const WindowAxis *down = &c->window.axes[1];
    const WindowAxis *across = &c->window.axes[2];
    Winograd w = {cpu_of(launch),
                  view_type(*step->outputs),
                  c->mode == CONVOLVE_TO_FILTER,
                  {down->input, across->input, c->window.channels},
                  {down->output, across->output, c->filters}};
    /* The 4x4 tiles cover the images on one side of the convolution, and the overlapping 6x6 spans those on the
     * other. */
    const WinogradImages *tiled = w.is_to_filter ? &w.y : &w.x;
    WinogradImages *spanned = w.is_to_filter ? &w.x : &w.y;
    spanned->top = w.is_to_filter ? -down->pad : down->pad - (TAPS - 1);
    spanned->left = w.is_to_filter ? -across->pad : across->pad - (TAPS - 1);
    w.tiles_down = ceil_div(tiled->height, SIDE);
    w.tiles_across = ceil_div(tiled->width, SIDE);
    w.tiles = c->window.batch * w.tiles_down * w.tiles_across;
    if (w.tiles < MIN_TILES) {
        return NULL;
    }
    launch->workspace_bytes = max_i64(launch->workspace_bytes, lay_out(arena, &w));
    return CLONE(arena, Winograd, &w);
}
