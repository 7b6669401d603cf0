#include "kernels/cpu/conv/patches.h"

#include <string.h>

static Piece piece_for(const PatchReader *reader, int64_t tap) {
    Piece piece = {0};
    int64_t weight = reader->pixel_bytes;
    for (int i = WINDOW_AXES - 1; i >= 0; i--) {
        const WindowAxis *axis = &reader->sweep->axes[i].window;
        piece.reach[i] = tap % axis->taps * axis->dilation;
        piece.source += piece.reach[i] * weight;
        weight *= axis->input;
        tap /= axis->taps;
    }
    return piece;
}

PatchReader patch_reader(const Patches *patches, const char *images, int size, int64_t first_row, int64_t first_column,
                         int64_t columns, Piece *pieces) {
    PatchReader r = {&patches->sweep, images, patches->sweep.channels * size, pieces, pieces + columns};
    for (int64_t column = first_column, end = first_column + columns; column < end;) {
        const int64_t channel = column % patches->depth;
        const int64_t length = min_i64(patches->depth - channel, end - column);
        Piece piece = piece_for(&r, column / patches->depth);
        piece.source += channel * size;
        piece.size = length * size;
        r.taps[r.tap_count++] = piece;
        Piece *last = r.merged_count ? &r.merged[r.merged_count - 1] : NULL;
        if (last && last->source + last->size == piece.source) {
            last->size += piece.size;
        } else {
            r.merged[r.merged_count++] = piece;
        }
        column += length;
    }
    r.image = first_row;
    for (int i = WINDOW_AXES - 1; i >= 0; i--) {
        r.position[i] = r.image % r.sweep->axes[i].window.output;
        r.image /= r.sweep->axes[i].window.output;
    }
    return r;
}

static void advance(PatchReader *r) {
    for (int i = WINDOW_AXES - 1; i >= 0; i--) {
        if (++r->position[i] < r->sweep->axes[i].window.output) {
            return;
        }
        r->position[i] = 0;
    }
    r->image++;
}

void read_patch(PatchReader *r, char *row) {
    int64_t origin[WINDOW_AXES];
    int64_t pixel = r->image;
    bool is_inside = true;
    for (int i = 0; i < WINDOW_AXES; i++) {
        const WindowAxis *axis = &r->sweep->axes[i].window;
        origin[i] = r->position[i] * axis->stride - axis->pad;
        is_inside &= origin[i] >= 0 && origin[i] + (axis->taps - 1) * axis->dilation < axis->input;
        pixel = pixel * axis->input + origin[i];
    }
    const Piece *pieces = is_inside ? r->merged : r->taps;
    const Piece *end = pieces + (is_inside ? r->merged_count : r->tap_count);
    for (const Piece *piece = pieces; piece < end; row += piece++->size) {
        bool is_padding = false;
        for (int i = 0; !is_inside && i < WINDOW_AXES; i++) {
            is_padding |= (uint64_t)(origin[i] + piece->reach[i]) >= (uint64_t)r->sweep->axes[i].window.input;
        }
        if (is_padding) {
            memset(row, 0, piece->size);
        } else {
            memcpy(row, r->images + (pixel * r->pixel_bytes + piece->source), piece->size);
        }
    }
    advance(r);
}
