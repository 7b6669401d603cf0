#include "kernels/cuda/steps/window.h"

#include <inttypes.h>

DType window_index_type(const Step *step, const Window *window, int64_t elements) {
    double largest = (double)max_i64(max_i64(elements, view_count(*step->outputs)), window_taps(window));
    for (int i = 0; i < step->input_count; i++) {
        largest = largest > (double)view_count(step->inputs[i]) ? largest : (double)view_count(step->inputs[i]);
    }
    for (const WindowAxis *a = window->axes; a < window->axes + WINDOW_AXES; a++) {
        largest += (double)a->output * (double)a->stride + (double)a->taps * (double)a->dilation + (double)a->pad;
    }
    return largest < INT32_MAX ? index_type((int64_t)largest) : TYPE_INT64;
}

const char *window_text(Arena *arena, const Window *window, DType index) {
    const char *type = device_type(arena, index);
    Text text = {.arena = arena};
    text_print(&text, "Window<%s, %" PRId64, type, window->channels);
    for (const WindowAxis *a = window->axes; a < window->axes + WINDOW_AXES; a++) {
        text_print(&text, ", Axis<%s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ">",
                   type, a->input, a->output, a->taps, a->stride, a->dilation, a->pad);
    }
    text_print(&text, ">");
    return text_string(&text);
}
