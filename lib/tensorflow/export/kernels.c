/* Tells which ops TensorFlow's CPU cannot run in float64. */
#include "tensorflow/export/kernels.h"

#include <string.h>

/* Tells whether one of the words in an op's `takes` or `gives` is the name of a type. graph/op.h lists the marks that
 * may stand around such a name. */
static bool fixes_type(const char *words, DType type) {
    static const char separators[] = " #*!?:";
    const char *name = type_name(type);
    for (const char *word = words; *word; word += strspn(word, separators)) {
        const size_t length = strcspn(word, separators);
        if (length == strlen(name) && memcmp(word, name, length) == 0) {
            return true;
        }
        word += length;
    }
    return false;
}

bool lacks_float64_kernel(const Op *op) {
    return op->flags & OP_IS_NARROW || fixes_type(op->takes, TYPE_FLOAT32) || fixes_type(op->gives, TYPE_FLOAT32);
}
