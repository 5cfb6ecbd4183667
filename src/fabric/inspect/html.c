/* The report as one page that can be mailed or kept. */
#include "base/text/markup.h"
#include "fabric/inspect/outputs.h"

static const char page_head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff; max-width: 64rem;\n"
    "  margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }\n"
    "h1 { font-size: 1.6rem; margin: 0 } h2 { font-size: 1.15rem; margin: 1.8rem 0 .5rem }\n"
    "p { margin: .25rem 0 } small, th { color: #57606a } section { overflow-x: auto }\n"
    "table { border-collapse: collapse; width: 100% }\n"
    "th, td { text-align: left; padding: .35rem .8rem .35rem 0; border-bottom: 1px solid #d8dee4 }\n"
    ".number { text-align: right; font-variant-numeric: tabular-nums }\n"
    ".passed { --tone: #1a7f37 } .failed, .error { --tone: #c1121f } .warning { --tone: #9a6700 }\n"
    ".skipped, .info { --tone: #57606a }\n"
    "b { color: var(--tone) } code { background: #f0f2f5; padding: .1rem .3rem }\n"
    "article { border-left: 4px solid var(--tone); padding: .1rem .8rem; margin: .8rem 0 }\n"
    "</style>\n";

typedef enum { CELL_TEXT, CELL_STATUS, CELL_COUNT, CELL_MICROSECONDS } cell_kind;

typedef struct {
    const char *heading, *key;
    cell_kind kind;
} column;

static const column check_columns[] = {
    {"Check", "name", CELL_TEXT}, {"Result", "status", CELL_STATUS}, {"Summary", "summary", CELL_TEXT}, {0}};
static const column peer_columns[] = {{"Peer", "name", CELL_TEXT},
                                      {"Result", "status", CELL_STATUS},
                                      {"Address", "address", CELL_TEXT},
                                      {"Trips", "trips", CELL_COUNT},
                                      {"Baseline p50", "baseline_p50_ns", CELL_MICROSECONDS},
                                      {"p50", "p50_ns", CELL_MICROSECONDS},
                                      {"p99", "p99_ns", CELL_MICROSECONDS},
                                      {"Worst", "max_ns", CELL_MICROSECONDS},
                                      {0}};
static const column counter_columns[] = {{"Port", "port", CELL_TEXT},
                                         {"Counter", "counter", CELL_TEXT},
                                         {"Now", "value", CELL_COUNT},
                                         {"Rise", "rise", CELL_COUNT},
                                         {0}};

static void put_text(FILE *out, const char *before, const json_t *object, const char *key)
{
    fputs(before, out);
    markup_put_text(out, report_text(object, key));
}

static void put_cell(FILE *out, const json_t *row, const column *each)
{
    if (each->kind == CELL_TEXT) {
        put_text(out, "<td>", row, each->key);
    } else if (each->kind == CELL_STATUS) {
        put_text(out, "<td class=\"", row, each->key);
        put_text(out, "\"><b>", row, each->key);
        fputs("</b>", out);
    } else if (!json_object_get(row, each->key)) {
        fputs("<td class=\"number\">unknown", out);
    } else if (each->kind == CELL_COUNT) {
        fprintf(out, "<td class=\"number\">%lld", report_number(row, each->key));
    } else {
        fprintf(out, "<td class=\"number\">%.2f&nbsp;&micro;s", (double)report_number(row, each->key) / 1000);
    }
    fputs("</td>", out);
}

static void put_table(FILE *out, const char *title, const json_t *report, const char *key, const column *columns)
{
    const json_t *row;
    if (json_array_size(json_object_get(report, key)) == 0)
        return;
    fprintf(out, "<h2>%s</h2>\n<section><table>\n<tr>", title);
    for (const column *each = columns; each->key; each++)
        fprintf(out, "<th%s>%s</th>", each->kind >= CELL_COUNT ? " class=\"number\"" : "", each->heading);
    FOR_EACH_ROW (row, report, key) {
        fputs("</tr>\n<tr>", out);
        for (const column *each = columns; each->key; each++)
            put_cell(out, row, each);
    }
    fputs("</tr>\n</table></section>\n", out);
}

static void put_finding(FILE *out, const json_t *each)
{
    put_text(out, "<article class=\"", each, "severity");
    put_text(out, "\"><p><b>", each, "severity");
    put_text(out, "</b> <strong>", each, "subject");
    put_text(out, "</strong> <small>", each, "check");
    put_text(out, " &middot; ", each, "id");
    put_text(out, "</small></p><p>", each, "message");
    if (*report_text(each, "fix")) {
        put_text(out, "</p><p>Fix: <code>", each, "fix");
        fputs("</code>", out);
    }
    fputs("</p></article>\n", out);
}

int report_write_html(FILE *out, const json_t *report)
{
    const json_t *each;
    const char *verdict = report_flag(report, "ok") ? "passed" : "failed";
    char time[32];
    fputs(page_head, out);
    put_text(out, "<title>Inspection of ", report, "host");
    fprintf(out, " %s</title>\n<h1 class=\"%s\">", verdict, verdict);
    put_text(out, "Inspection of ", report, "host");
    fprintf(out, " <b>%s</b></h1>\n<p><small>%s &middot; errors: %lld &middot; warnings: %lld &middot; Tickwire %s",
            verdict, report_time(report_number(report, "time_s"), time), report_number(report, "errors"),
            report_number(report, "warnings"), TICKWIRE_VERSION);
    fputs("</small></p>\n", out);
    put_table(out, "Checks", report, "checks", check_columns);
    put_table(out, "Round trips to peers", report, "peers", peer_columns);
    put_table(out, "Counters that rose since the last run", report, "counters", counter_columns);
    fputs(json_array_size(json_object_get(report, "findings")) ? "<h2>Findings</h2>\n" : "<h2>No findings</h2>\n", out);
    FOR_EACH_ROW (each, report, "findings")
        put_finding(out, each);
    fputs("</html>\n", out);
    return 0;
}
