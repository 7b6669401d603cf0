#include "kernels/cpu/conv/im2col.h"

#include <string.h>

static PatchSpan span_for(const PatchReader *reader, int64_t tap) {
    PatchSpan span = {0};
    int64_t weight = reader->pixel_bytes;
    for (int i = WINDOW_AXES - 1; i >= 0; i--) {
        const WindowAxis *axis = &reader->walk->axes[i].window;
        span.reach[i] = tap % axis->taps * axis->dilation;
        span.source += span.reach[i] * weight;
        weight *= axis->input;
        tap /= axis->taps;
    }
    return span;
}

PatchReader patch_reader(const Im2col *patches, const char *images, int size, int64_t first_row, int64_t first_column,
                         int64_t columns, PatchSpan *spans) {
    PatchReader r = {&patches->walk, images, patches->walk.channels * size, spans, spans + columns};
    for (int64_t column = first_column, end = first_column + columns; column < end;) {
        const int64_t channel = column % patches->depth;
        const int64_t length = min_i64(patches->depth - channel, end - column);
        PatchSpan span = span_for(&r, column / patches->depth);
        span.source += channel * size;
        span.size = length * size;
        r.taps[r.tap_count++] = span;
        PatchSpan *last = r.merged_count ? &r.merged[r.merged_count - 1] : NULL;
        if (last && last->source + last->size == span.source) {
            last->size += span.size;
        } else {
            r.merged[r.merged_count++] = span;
        }
        column += length;
    }
    r.image = first_row;
    for (int i = WINDOW_AXES - 1; i >= 0; i--) {
        r.position[i] = r.image % r.walk->axes[i].window.output;
        r.image /= r.walk->axes[i].window.output;
    }
    return r;
}

static void advance(PatchReader *r) {
    for (int i = WINDOW_AXES - 1; i >= 0; i--) {
        if (++r->position[i] < r->walk->axes[i].window.output) {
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
        const WindowAxis *axis = &r->walk->axes[i].window;
        origin[i] = r->position[i] * axis->stride - axis->pad;
        is_inside &= origin[i] >= 0 && origin[i] + (axis->taps - 1) * axis->dilation < axis->input;
        pixel = pixel * axis->input + origin[i];
    }
    const PatchSpan *spans = is_inside ? r->merged : r->taps;
    const PatchSpan *end = spans + (is_inside ? r->merged_count : r->tap_count);
    for (const PatchSpan *span = spans; span < end; row += span++->size) {
        bool is_padding = false;
        for (int i = 0; !is_inside && i < WINDOW_AXES; i++) {
            is_padding |= (uint64_t)(origin[i] + span->reach[i]) >= (uint64_t)r->walk->axes[i].window.input;
        }
        if (is_padding) {
            memset(row, 0, span->size);
        } else {
            memcpy(row, r->images + (pixel * r->pixel_bytes + span->source), span->size);
        }
    }
    advance(r);
}
