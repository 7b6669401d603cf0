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
    const char *group_key; /* These are the keys in JSON, such as "model" and "wrt". */
    const char *line_key;
} Report;

/* A model, or a file that is compared. */
typedef struct ReportGroup {
    const char *name;
    int repeat; /* This many earlier groups have the same name. */
} ReportGroup;

typedef struct ReportLine {
    const char *name; /* An error that concerns the whole group has no name. */
    Finding finding;
} ReportLine;

typedef VECTOR(ReportLine) ReportLines;

/* `chosen` is 1 more than a style, or 0 for the one that the path's extension suggests. The path may be NULL. */
ReportStyle report_style(int chosen, const char *path);

void report_begin(const Report *report);

/* Returns the worst status. */
Status report_group(const Report *report, ReportGroup group, const ReportLines *lines);

void report_end(const Report *report);

#endif
