#include "tests/support/case_list.h"

#include "base/text.h"

#define LIST_TABLE(table) {#table, table},

const CaseTable case_tables[] = {CASE_TABLES(LIST_TABLE){0}};

int case_count(const char *glob) {
    int count = 0;
    for (const CaseTable *table = case_tables; table->name; table++) {
        for (const OpCase *c = table->cases; c->op; c++) {
            count += glob_matches(glob, c->op);
        }
    }
    return count;
}

const OpCase *case_at(int index, const char *glob) {
    for (const CaseTable *table = case_tables; table->name; table++) {
        for (const OpCase *c = table->cases; c->op; c++) {
            if (glob_matches(glob, c->op) && index-- == 0) {
                return c;
            }
        }
    }
    return NULL;
}

const CaseTable *table_of(const OpCase *wanted) {
    for (const CaseTable *table = case_tables; table->name; table++) {
        for (const OpCase *c = table->cases; c->op; c++) {
            if (c == wanted) {
                return table;
            }
        }
    }
    return NULL;
}
