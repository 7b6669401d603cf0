#include "io/table.h"

#include "io/cells.h"
#include "io/file.h"
#include "io/number.h"
#include "io/sole.h"

#include <ctype.h>
#include <stdlib.h>

static const char DIGITS[] = "0123456789";

/* As Python writes it: 1+2j, (1+2j) or 2j. */
static TypedNumber parse_complex(const char *text) {
    const char *ending = *text == '(' ? "j)" : "j";
    text += *text == '(';
    char *middle = NULL;
    char *end = NULL;
    const double first = strtod(text, &middle);
    const double second = strtod(middle, &end);
    if (middle == text || !same(end, ending) || (end != middle && !strchr("+-", *middle))) {
        return (TypedNumber){TYPE_NONE};
    }
    return (TypedNumber){TYPE_COMPLEX128, end == middle ? (Number){0, first} : (Number){first, second}};
}

static TypedNumber parse_number(const char *text) {
    const TypedNumber real = real_read(text);
    return real.type ? real : parse_complex(text);
}

/* A number, a missing one, or one in a form that is refused, such as "$5": no header has these. */
static bool is_meant_as_value(const char *cell) {
    static const char *const missing[] = {"NA", "N/A", "<NA>", "null", "None", "-", "?"};
    for (int i = 0; i < LENGTH(missing); i++) {
        if (strcasecmp(cell, missing[i]) == 0) {
            return true;
        }
    }
    const char *first = cell;
    while (*first && !isalnum((uint8_t)*first)) {
        first++;
    }
    const bool is_failed_formula = cell[0] == '#' && isupper((uint8_t)cell[1]);
    return isdigit((uint8_t)*first) || is_failed_formula || parse_number(cell).type;
}

/* Words alone make a title or a header. */
static bool is_heading(const Row *row) {
    for (int column = 0; column < row->cells.count; column++) {
        if (is_meant_as_value(row->cells.items[column])) {
            return false;
        }
    }
    return row->cells.count > 1 || *row->cells.items[0];
}

/* The numbers of a sheet: `height` rows, and of each the columns in [left, right). */
typedef struct Grid {
    Arena *arena;
    const char *name;
    Shape wanted;
    char separator;
    char decimal_mark;
    const Row *header; /* may be NULL */
    const Row *rows;
    int height;
    int left;
    int right;
} Grid;

static const char *cell_at(const Row *row, int column) {
    return column < row->cells.count ? row->cells.items[column] : "";
}

static bool spells(const char *cell, int64_t number) {
    int64_t value = 0;
    return isdigit((uint8_t)*cell) && parse_integer(cell, &value) && value == number;
}

/* pandas calls columns 0, 1, 2 unless they have names. */
static bool numbers_the_columns(const Row *row, int from) {
    for (int column = from; column < row->cells.count; column++) {
        if (!spells(row->cells.items[column], column - from)) {
            return false;
        }
    }
    return row->cells.count > 1;
}

static bool starts_unnamed(const Row *row) {
    return !*cell_at(row, 0) || same(cell_at(row, 0), "Unnamed: 0");
}

static void skip_headings(Grid *g) {
    while (g->height > 0 && is_heading(g->rows)) {
        g->header = g->rows++;
        g->height--;
    }
    if (g->height == 0) {
        fail(g->arena, "%s holds no numbers", g->name);
    }
    if (g->height > 1 && starts_unnamed(g->rows) && numbers_the_columns(g->rows, 1) &&
        spells(cell_at(&g->rows[1], 0), 0)) {
        g->header = g->rows++;
        g->height--;
    }
}

/* Whether the recipient's own shape says that axis 0 (the rows) or 1 (the columns) has this size. */
static bool is_expected(const Grid *g, int axis, int size) {
    return g->wanted.rank == 2 && g->wanted.dims[axis] == size;
}

/* Separators at the end of every line make an empty column. Only a header or the recipient can tell it from one of
 * missing values. */
static bool is_spare_column(const Grid *g, int column) {
    const bool is_unnamed = g->header && g->header->cells.count >= column && !*cell_at(g->header, column);
    return is_unnamed || is_expected(g, 1, column);
}

static bool has_index_column(const Grid *g) {
    if (!g->header || g->right < 2 || !starts_unnamed(g->header)) {
        return false;
    }
    for (int column = 1; column < g->right; column++) {
        if (!*cell_at(g->header, column)) {
            return false;
        }
    }
    for (const Row *row = g->rows; row < g->rows + g->height; row++) {
        if (parse_number(cell_at(row, 0)).type == TYPE_FLOAT64) {
            fail(g->arena, "%s, line %d: the first column has no name, yet '%s' is no index; name it or remove it",
                 g->name, row->line, cell_at(row, 0));
        }
    }
    return true;
}

static void find_columns(Grid *g) {
    int filled = 1;
    for (const Row *row = g->rows; row < g->rows + g->height; row++) {
        g->right = (int)most(g->right, row->cells.count);
        for (int column = filled; column < row->cells.count; column++) {
            filled = *cell_at(row, column) ? column + 1 : filled;
        }
    }
    while (g->right > filled && is_spare_column(g, g->right - 1)) {
        g->right--;
    }
    for (const Row *row = g->rows + 1; row < g->rows + g->height; row++) {
        if (least(row->cells.count, g->right) != least(g->rows->cells.count, g->right)) {
            fail(g->arena, "%s, line %d: rows differ in length: this one has %d, and line %d has %d", g->name,
                 row->line, row->cells.count, g->rows->line, g->rows->cells.count);
        }
    }
    g->left = has_index_column(g);
}

static void refuse_doubtful_header(const Grid *g, DType type) {
    const Row *header = g->header;
    if (header && header->line + 1 == g->rows->line && header->cells.count + 1 == g->right &&
        !is_expected(g, 1, g->right)) {
        fail(g->arena,
             "%s, line %d: this has one cell fewer than the rows below, which may have an index or decimal commas; "
             "name every column, or put # before a title",
             g->name, header->line);
    }
    if (!header && type == TYPE_FLOAT64 && numbers_the_columns(g->rows, 0) && !is_expected(g, 0, g->height)) {
        fail(g->arena, "%s, line %d: 0, 1, ... may be a header or values; put # before a header, or write 0 as 0.0",
             g->name, g->rows->line);
    }
}

/* The mark in 1.234 or 12,345 may group thousands. */
static bool may_group_thousands(const char *cell) {
    const char *digits = cell + strspn(cell, "+-");
    const size_t before = strspn(digits, DIGITS);
    return before >= 1 && before <= 3 && *digits != '0' && strlen(digits) == before + 4 &&
           strspn(digits + before + 1, DIGITS) == 3;
}

/* The first number that leaves no doubt decides, and failing that the separator. */
static char find_decimal_mark(const Grid *g) {
    for (int row = 0; row < g->height && g->separator != ' '; row++) {
        for (int column = g->left; column < g->right; column++) {
            const char *cell = cell_at(&g->rows[row], column);
            const char *mark = strpbrk(cell, ".,");
            if (mark && !may_group_thousands(cell)) {
                return *mark;
            }
        }
    }
    return g->separator == ';' ? ',' : '.';
}

static TypedNumber read_cell(const Grid *g, const Row *row, int column) {
    static const char MINUS_SIGN[] = "\u2212";
    const char *cell = cell_at(row, column);
    if (!*cell) {
        fail(g->arena, "%s, line %d: cell %d is empty; write a number, or nan", g->name, row->line, column + 1);
    }
    const char *text = starts_with(cell, MINUS_SIGN) ? formatted(g->arena, "-%s", cell + strlen(MINUS_SIGN)) : cell;
    const char *mark = strpbrk(text, ".,");
    const bool has_comma = mark && *mark == ',';
    const TypedNumber reading =
        parse_number(has_comma ? formatted(g->arena, "%.*s.%s", (int)(mark - text), text, mark + 1) : text);
    if (!reading.type) {
        fail(g->arena, "%s, line %d: '%.40s' is not a number; write it plainly, or put # before a line to skip",
             g->name, row->line, printable(g->arena, cell));
    }
    if (mark && *mark != g->decimal_mark) {
        fail(g->arena,
             "%s, line %d: '%s' is ambiguous, as the decimal mark here seems to be '%c'; write 1234.5, with "
             "commas between cells",
             g->name, row->line, cell, g->decimal_mark);
    }
    return reading;
}

/* In the narrowest type that holds all the numbers, or in an integer recipient's own, so that large integers stay
 * exact even if a neighbour is written as 2.0. */
static const Tensor *read_cells(const Grid *g, Arena *arena, const Shape *shape, DType wanted_type) {
    const int64_t width = g->right - g->left;
    const int64_t count = g->height * width;
    Number *numbers = NEW_ARRAY(g->arena, Number, count);
    DType type = TYPE_BOOL;
    bool has_negative = false;
    for (int64_t i = 0; i < count; i++) {
        const TypedNumber reading = read_cell(g, &g->rows[i / width], g->left + (int)(i % width));
        numbers[i] = reading.number;
        type = wider_text_type(type, reading.type);
        has_negative |= reading.number.real < 0;
    }
    refuse_doubtful_header(g, type);
    type = type == TYPE_UINT64 && has_negative ? TYPE_FLOAT64 : type;
    Tensor *tensor = tensor_new(arena, type_in(wanted_type, INTEGERS) ? wanted_type : type, shape);
    for (int64_t i = 0; i < count; i++) {
        if (!tensor_set(tensor, i, numbers[i])) {
            const Row *row = &g->rows[i / width];
            fail(arena, "%s, line %d: %s cannot hold %s", g->name, row->line, type_name(tensor->type),
                 cell_at(row, g->left + (int)(i % width)));
        }
    }
    return tensor;
}

bool has_table_extension(const char *path) {
    return has_extension(path, "csv") || has_extension(path, "tsv") || has_extension(path, "txt");
}

static Shape fitting_shape(int64_t height, int64_t width, int rank) {
    if (rank == 0 && height * width == 1) {
        return SCALAR_SHAPE;
    }
    return rank == 1 && (height == 1 || width == 1) ? SHAPE(height * width) : SHAPE(height, width);
}

const Tensor *table_read(Arena *arena, Bytes bytes, const char *name, const Recipient *recipient) {
    Arena *scratch = arena_child(arena);
    const Sheet sheet = sheet_read(scratch, bytes, name);
    Grid g = {.arena = scratch,
              .name = name,
              .wanted = recipient ? recipient->shape : UNKNOWN_SHAPE,
              .separator = sheet.separator,
              .rows = sheet.rows.items,
              .height = sheet.rows.count};
    skip_headings(&g);
    find_columns(&g);
    g.decimal_mark = find_decimal_mark(&g);
    const Shape shape = fitting_shape(g.height, g.right - g.left, g.wanted.rank);
    const Tensor *tensor = read_cells(&g, arena, &shape, recipient ? recipient->type : TYPE_NONE);
    arena_free(scratch);
    return tensor;
}

/* A whole float gets ".0", so that a first row of 0, 1, 2 cannot pass for a header. */
static void write_cell(Sink *sink, Number number, DType type) {
    const NumberText real = number_text(number.real, type);
    sink_puts(sink, real.text);
    if (type_in(type, COMPLEXES)) {
        const NumberText imaginary = number_text(number.imaginary, type);
        sink_print(sink, "%s%sj", *imaginary.text == '-' ? "" : "+", imaginary.text);
    } else if (type_in(type, FLOATS) && !real.text[strspn(real.text, "-0123456789")]) {
        sink_puts(sink, ".0");
    }
}

void table_write(Arena *arena, Sink *sink, const NamedTensors *results) {
    const NamedTensor *result = sole_result(arena, results, "csv", true);
    const Tensor *tensor = result->tensor;
    const int64_t width = tensor->shape.rank < 2 ? 1 : size_from_end(&tensor->shape, 1);
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        write_cell(sink, tensor_get(tensor, i), tensor->type);
        sink_puts(sink, (i + 1) % width ? "," : "\n");
    }
}
