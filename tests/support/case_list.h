/* The cases of all the files in tests/cases, as one list. */
#ifndef GTAPE_TESTS_CASE_LIST_H
#define GTAPE_TESTS_CASE_LIST_H

#include "tests/support/op_case.h"

typedef struct CaseTable {
    const char *name; /* This is the name of the array, such as "window_cases". */
    const OpCase *cases;
} CaseTable;

/* The last table has no name. */
extern const CaseTable case_tables[];

/* These count only the cases whose op matches `glob`. */
int case_count(const char *glob);
const OpCase *case_at(int index, const char *glob);

const CaseTable *table_of(const OpCase *wanted);

#endif
