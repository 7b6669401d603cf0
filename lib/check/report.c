#include "check/report.h"

#include "io/json.h"

#include <math.h>

static const char *const status_words[] = {[STATUS_PASS] = "pass", [STATUS_FAIL] = "fail", [STATUS_ERROR] = "error"};

static const char *explanation(Arena *arena, const Finding *f) {
    Text text = {.arena = arena};
    text_print(&text, "%s", f->reason ? f->reason : "");
    if (f->has_numbers) {
        text_print(&text, ": at %s it is %.8g, and should be %.8g", f->index, f->got, f->expected);
    }
    if (f->culprit) {
        text_print(&text, "; the culprit is node '%s'", f->culprit);
    }
    return text_string(&text);
}

static void write_text_line(const Report *r, const char *model, const ReportLine *line) {
    const Finding *f = &line->finding;
    const char *words = formatted(r->arena, "%-5s  %s%s%s%s%s", status_words[f->status], model, line->wrt ? "  " : "",
                                  line->wrt ? line->wrt : "", f->reason ? ": " : "", explanation(r->arena, f));
    sink_print(r->sink, "%s\n", printable(r->arena, words));
}

static void write_field(Sink *sink, const char *key, const char *value) {
    if (value) {
        sink_print(sink, ", \"%s\": ", key);
        json_write_string(sink, value);
    }
}

static void write_json_line(const Report *r, const char *model, const ReportLine *line) {
    const Finding *f = &line->finding;
    sink_puts(r->sink, "{\"model\": ");
    json_write_string(r->sink, model);
    write_field(r->sink, "wrt", line->wrt);
    sink_puts(r->sink, line->wrt ? "" : ", \"wrt\": null");
    write_field(r->sink, "status", status_words[f->status]);
    write_field(r->sink, "reason", f->reason);
    write_field(r->sink, "culprit", f->culprit);
    if (f->index) {
        sink_print(r->sink, ", \"index\": %s", f->index);
    }
    if (f->has_numbers && isfinite(f->expected + f->got)) {
        sink_print(r->sink, ", \"expected\": %.12g, \"got\": %.12g", f->expected, f->got);
    }
    sink_puts(r->sink, "}\n");
}

static void write_attribute(const Report *r, const char *key, const char *value) {
    sink_print(r->sink, " %s=\"", key);
    for (const char *c = printable(r->arena, value); *c; c++) {
        sink_print(r->sink, strchr("<>&\"", *c) ? "&#%d;" : "%c", *c);
    }
    sink_puts(r->sink, "\"");
}

static void write_test_case(const Report *r, const char *model, const ReportLine *line) {
    const Finding *f = &line->finding;
    sink_puts(r->sink, "  <testcase");
    write_attribute(r, "classname", model);
    write_attribute(r, "name", line->wrt ? line->wrt : model);
    if (f->reason) {
        sink_print(r->sink, "><%s",
                   f->status == STATUS_PASS   ? "skipped"
                   : f->status == STATUS_FAIL ? "failure"
                                              : "error");
        write_attribute(r, "message", explanation(r->arena, f));
    }
    sink_puts(r->sink, f->reason ? "/></testcase>\n" : "/>\n");
}

void report_begin(const Report *r) {
    sink_puts(r->sink, r->style == REPORT_JUNIT ? "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n" : "");
}

Status report_model(const Report *r, const char *model, const ReportLines *lines) {
    static void (*const writers[])(const Report *, const char *, const ReportLine *) = {
        [REPORT_TEXT] = write_text_line, [REPORT_JSONL] = write_json_line, [REPORT_JUNIT] = write_test_case};
    int counts[STATUS_COUNT] = {0};
    for (int i = 0; i < lines->count; i++) {
        counts[lines->items[i].finding.status]++;
    }
    if (r->style == REPORT_JUNIT) {
        sink_puts(r->sink, " <testsuite");
        write_attribute(r, "name", model);
        sink_print(r->sink, " tests=\"%d\" failures=\"%d\" errors=\"%d\">\n", lines->count, counts[STATUS_FAIL],
                   counts[STATUS_ERROR]);
    }
    for (int i = 0; i < lines->count; i++) {
        writers[r->style](r, model, &lines->items[i]);
    }
    sink_puts(r->sink, r->style == REPORT_JUNIT ? " </testsuite>\n" : "");
    return counts[STATUS_ERROR] ? STATUS_ERROR : counts[STATUS_FAIL] ? STATUS_FAIL : STATUS_PASS;
}

void report_end(const Report *r, const int counts[STATUS_COUNT]) {
    if (r->style == REPORT_JUNIT) {
        sink_puts(r->sink, "</testsuites>\n");
    } else if (r->style == REPORT_TEXT) {
        sink_print(r->sink, "models: %d passed, %d failed, %d with errors\n", counts[STATUS_PASS], counts[STATUS_FAIL],
                   counts[STATUS_ERROR]);
    }
}
