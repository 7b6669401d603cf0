#include "tests/cuda/doubles/library/matrix.h"

#include <limits.h>

CudaEnum check_shape(const Matrix *matrix) {
    if (matrix->rows < 0 || matrix->columns < 0) {
        return REFUSE(library.bad_value, "%s has a negative side", matrix->name);
    }
    if (matrix->leading < 1 || matrix->leading < matrix->rows) {
        return REFUSE(library.bad_value, "%s has %lld rows, and a leading dimension of %lld", matrix->name,
                      (long long)matrix->rows, (long long)matrix->leading);
    }
    if (matrix->leading > INT_MAX || matrix->columns > INT_MAX ||
        matrix->leading * matrix->columns > PTRDIFF_MAX / (int64_t)element_size(matrix->type)) {
        return REFUSE(library.unsupported, "%s is too large for OpenBLAS", matrix->name);
    }
    return 0;
}

Region region_of(const Matrix *matrix) {
    const bool is_empty = matrix->rows == 0 || matrix->columns == 0;
    const size_t elements = is_empty ? 0 : (matrix->columns - 1) * matrix->leading + matrix->rows;
    const size_t size = element_size(matrix->type);
    return (Region){matrix->name, matrix->access, matrix->start, elements * size, size};
}

void poison_matrix(const Matrix *matrix) {
    FOR_EACH_ELEMENT(matrix, row, column) {
        set_element(matrix, row, column, POISONED_ELEMENT);
    }
}
