#include "io/table.h"

#include "io/file.h"
#include "io/headings.h"
#include "io/number.h"
#include "io/sole.h"

static const char DIGITS[] = "0123456789";

/* The columns that hold numbers are those in [left, right). */
typedef struct Columns {
    int left;
    int right;
} Columns;

/* Returns whether the recipient is a matrix with this many columns. */
static bool is_expected_width(const TableGrid *g, int width) {
    return g->wanted.rank == 2 && g->wanted.dims[1] == width;
}

/* A separator at the end of every line makes an empty last column. Only a header or the recipient's shape can tell that
 * from a column of missing values. */
static bool is_spare_column(const TableGrid *g, int column) {
    const bool is_unnamed = g->header && g->header->cells.count >= column && !*cell_at(g->header, column);
    return is_unnamed || is_expected_width(g, column);
}

static Columns find_columns(const TableGrid *g) {
    int right = 0;
    int filled = 1;
    for (const SheetRow *row = g->rows; row < g->rows + g->height; row++) {
        right = (int)max_i64(right, row->cells.count);
        for (int column = filled; column < row->cells.count; column++) {
            filled = *cell_at(row, column) ? column + 1 : filled;
        }
    }
    while (right > filled && is_spare_column(g, right - 1)) {
        right--;
    }
    for (const SheetRow *row = g->rows + 1; row < g->rows + g->height; row++) {
        if (min_i64(row->cells.count, right) != min_i64(g->rows->cells.count, right)) {
            fail(g->arena, "%s, line %d: rows differ in length: this one has %d, and line %d has %d", g->name,
                 row->line, row->cells.count, g->rows->line, g->rows->cells.count);
        }
    }
    return (Columns){count_index_columns(g, right), right};
}

static void refuse_short_header(const TableGrid *g, int width) {
    const SheetRow *header = g->header;
    if (header && header->line + 1 == g->rows->line && header->cells.count + 1 == width &&
        !is_expected_width(g, width)) {
        fail(g->arena,
             "%s, line %d: this has one cell fewer than the rows below, which may have an index or decimal commas; "
             "name every column, or put # before a title",
             g->name, header->line);
    }
}

/* Empty rows may be lost data: pandas writes a row of NaNs as empty cells, and a spreadsheet of one column writes an
 * empty cell as a blank line. */
static void warn_of_empty_rows(const TableGrid *g, const Sheet *sheet) {
    enum { LINES_SHOWN = 8 };
    const int top = g->header ? g->header->line : 0;
    const int bottom = g->rows[g->height - 1].line;
    Strings lines = {0};
    for (const EmptyRow *row = sheet->empty_rows.items; row < sheet->empty_rows.items + sheet->empty_rows.count;
         row++) {
        const bool is_gap_in_column = g->rows->cells.count == 1 && row->line > g->rows->line && row->line < bottom;
        if (row->has_cells ? row->line > top : is_gap_in_column) {
            PUSH(g->arena, &lines, formatted(g->arena, "line %d", row->line));
        }
    }
    if (lines.count > 0) {
        warn(g->arena, "%s, %s: a row of empty cells is skipped; write nan in them to keep it", g->name,
             joined(g->arena, &lines, LINES_SHOWN));
    }
}

/* In 1.234 or 12,345 the mark may be a thousands separator. */
static bool may_group_thousands(const char *cell) {
    const char *digits = cell + strspn(cell, "+-");
    const size_t before = strspn(digits, DIGITS);
    return before >= 1 && before <= 3 && *digits != '0' && strlen(digits) == before + 4 &&
           strspn(digits + before + 1, DIGITS) == 3;
}

/* The first unambiguous number decides the decimal mark. If there is none, the cell separator does. */
static char find_decimal_mark(const TableGrid *g, Columns columns, char separator) {
    for (int row = 0; row < g->height && separator != ' '; row++) {
        for (int column = columns.left; column < columns.right; column++) {
            const char *cell = cell_at(&g->rows[row], column);
            const char *mark = strpbrk(cell, ".,");
            if (mark && !may_group_thousands(cell)) {
                return *mark;
            }
        }
    }
    return separator == ';' ? ',' : '.';
}

static TypedNumber read_cell(const TableGrid *g, const SheetRow *row, int column, char decimal_mark) {
    static const char MINUS_SIGN[] = "\u2212";
    const char *cell = cell_at(row, column);
    if (!*cell) {
        fail(g->arena, "%s, line %d: cell %d is empty; write a number, or nan", g->name, row->line, column + 1);
    }
    const char *text = starts_with(cell, MINUS_SIGN) ? formatted(g->arena, "-%s", cell + strlen(MINUS_SIGN)) : cell;
    const char *mark = strpbrk(text, ".,");
    const bool has_comma = mark && *mark == ',';
    const TypedNumber reading =
        number_read(has_comma ? formatted(g->arena, "%.*s.%s", (int)(mark - text), text, mark + 1) : text);
    if (!reading.type) {
        fail(g->arena, "%s, line %d: '%.40s' is not a number; write it plainly, or put # before a line to skip",
             g->name, row->line, printable(g->arena, cell));
    }
    if (mark && *mark != decimal_mark) {
        fail(g->arena,
             "%s, line %d: '%s' is ambiguous, as the decimal mark here seems to be '%c'; write 1234.5, with "
             "commas between cells",
             g->name, row->line, cell, decimal_mark);
    }
    return reading;
}

static Shape fitting_shape(int64_t height, int64_t width, int rank) {
    if (rank == 0 && height * width == 1) {
        return SCALAR_SHAPE;
    }
    return rank == 1 && (height == 1 || width == 1) ? SHAPE(height * width) : SHAPE(height, width);
}

/* The tensor gets the narrowest type that holds all the numbers. For an integer recipient it gets that type instead, so
 * that large integers stay exact even if another cell is written as 2.0. */
static const Tensor *read_cells(const TableGrid *g, Columns columns, char decimal_mark, Arena *arena,
                                DType wanted_type) {
    const int64_t width = columns.right - columns.left;
    const Shape shape = fitting_shape(g->height, width, g->wanted.rank);
    const int64_t count = g->height * width;
    Number *numbers = NEW_ARRAY(g->arena, Number, count);
    DType type = TYPE_BOOL;
    bool has_negative = false;
    for (int64_t i = 0; i < count; i++) {
        const TypedNumber reading = read_cell(g, &g->rows[i / width], columns.left + (int)(i % width), decimal_mark);
        numbers[i] = reading.number;
        type = wider_text_type(type, reading.type);
        has_negative |= reading.number.real < 0;
    }
    refuse_short_header(g, columns.right);
    type = type == TYPE_UINT64 && has_negative ? TYPE_FLOAT64 : type;
    Tensor *tensor = tensor_new(arena, type_in(wanted_type, INTEGERS) ? wanted_type : type, &shape);
    for (int64_t i = 0; i < count; i++) {
        if (!tensor_set(tensor, i, numbers[i])) {
            const SheetRow *row = &g->rows[i / width];
            fail(arena, "%s, line %d: %s cannot hold %s", g->name, row->line, type_name(tensor->type),
                 cell_at(row, columns.left + (int)(i % width)));
        }
    }
    return tensor;
}

bool has_table_extension(const char *path) {
    return has_inner_extension(path, "csv") || has_inner_extension(path, "tsv") || has_inner_extension(path, "txt");
}

const Tensor *table_read(Arena *arena, Bytes bytes, const char *name, const Recipient *recipient) {
    Arena *scratch = arena_child(arena);
    const Sheet sheet = sheet_read(scratch, bytes, name);
    TableGrid g = {.arena = scratch,
                   .name = name,
                   .wanted = recipient ? recipient->shape : UNKNOWN_SHAPE,
                   .rows = sheet.rows.items,
                   .height = sheet.rows.count};
    skip_headings(&g);
    const Columns columns = find_columns(&g);
    const char decimal_mark = find_decimal_mark(&g, columns, sheet.separator);
    const Tensor *tensor = read_cells(&g, columns, decimal_mark, arena, recipient ? recipient->type : TYPE_NONE);
    warn_of_empty_rows(&g, &sheet);
    arena_free(scratch);
    return tensor;
}

/* A whole float gets ".0", so that a first row of 0, 1, 2 is not read back as a header. */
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
