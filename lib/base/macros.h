/* Small macros and integer helpers that are used everywhere. */
#ifndef GTAPE_BASE_MACROS_H
#define GTAPE_BASE_MACROS_H

#include <stdint.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

static inline int64_t min_i64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return max_i64(low, min_i64(value, high));
}

/* Divides and rounds up. It requires a >= 0 and b > 0. */
static inline int64_t ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
    return ceil_div(value, multiple) * multiple;
}

#endif
