/* Findings as text, JSON Lines or JUnit XML. Names from a model stay text in each. */
#ifndef GTAPE_CHECK_REPORT_H
#define GTAPE_CHECK_REPORT_H

#include "check/check.h"
#include "io/sink.h"

typedef enum { REPORT_TEXT, REPORT_JSONL, REPORT_JUNIT } ReportStyle;

typedef struct Report {
    Arena *arena;
    Sink *sink;
    ReportStyle style;
} Report;

typedef struct ReportLine {
    const char *wrt; /* NULL for an error that concerns the whole model */
    Finding finding;
} ReportLine;

typedef VECTOR(ReportLine) ReportLines;

void report_begin(const Report *report);

/* Returns the worst status. */
Status report_model(const Report *report, const char *model, const ReportLines *lines);

/* `counts` has the number of models with each status. */
void report_end(const Report *report, const int counts[STATUS_COUNT]);

#endif
