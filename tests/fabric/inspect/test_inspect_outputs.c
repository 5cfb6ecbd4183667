/* Other people's names stay text in every form of the report, and the screen stays one screen. */
#include <stdlib.h>

#include "base/file.h"
#include "fabric/inspect/outputs.h"
#include "support/test.h"

#define AWKWARD "<i>a\"b\\c\n\033[2J{$SECRET}&"

static json_t *report_of(int count, const char *subject)
{
    json_t *found = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(found, json_pack("{ss ss ss ss ss ss}", "check", "host", "id", "odd", "severity",
                                               "warning", "subject", subject, "message", subject, "fix", subject));
    json_t *checks = json_array();
    for (int i = 0; i < 5; i++)
        json_array_append_new(checks, json_pack("{ss ss ss}", "name", "host", "status", "skipped", "summary", subject));
    return json_pack("{sb ss si si si so so}", "ok", false, "host", subject, "time_s", 86400, "errors", 0, "warnings",
                     count, "checks", checks, "findings", found);
}

static char *written(report_writer *write, json_t *report)
{
    char path[PATH_MAX], *text;
    size_t size;
    assert_ok(path_format(path, "%s/report", test_folder()));
    assert_ok(report_save(report, write, path));
    assert_ok(file_read(path, 1 << 20, &text, &size));
    json_decref(report);
    return text;
}

static void a_name_is_text_in_the_page(void **state)
{
    (void)state;
    char *page = written(report_write_html, report_of(1, AWKWARD));
    assert_contains(page, "<strong>&#60;i&#62;a&#34;b\\c??[2J{$SECRET}&#38;</strong>");
    assert_null(strstr(page, "<i>"));
    free(page);
}

static void like_findings_are_one_series_and_a_skipped_check_is_none(void **state)
{
    (void)state;
    char *metrics = written(report_write_prometheus, report_of(3, AWKWARD));
    assert_contains(metrics, "severity=\"warning\",subject=\"<i>a\\\"b\\\\c??[2J{$SECRET}&\"} 3\n");
    assert_contains(metrics, "\ntickwire_inspect_ok 0\n");
    assert_null(strstr(metrics, "tickwire_check_ok"));
    free(metrics);
}

static void discovery_has_each_key_once_and_no_macro(void **state)
{
    (void)state;
    char *text = written(report_write_zabbix, report_of(3, AWKWARD));
    json_t *items = json_loads(text, 0, NULL), *found = json_object_get(items, "findings");
    assert_int_equal(json_array_size(found), 1);
    assert_string_equal(report_text(json_array_get(found, 0), "{#SUBJECT}"), "<i>a\"b\\c??[2J($SECRET)&");
    /* A changed digest would orphan every item that Zabbix has discovered. */
    assert_string_equal(report_text(json_array_get(found, 0), "{#KEY}"), "2e96d724eea40d54");
    json_decref(items);
    free(text);
}

static void long_names_are_cut_between_characters(void **state)
{
    (void)state;
    for (int shift = 0; shift < 3; shift++) {
        char name[1024] = "xx", *end = name + shift;
        for (int i = 0; i < 300; i++)
            end = stpcpy(end, "\xe4\xb8\xad");
        report_writer *const writers[] = {report_write_screen, report_write_prometheus, report_write_zabbix};
        for (size_t i = 0; i < COUNT_OF(writers); i++) {
            char *text = written(writers[i], report_of(1, name));
            json_t *as_utf8 = json_string(text);
            assert_non_null(as_utf8);
            json_decref(as_utf8);
            free(text);
        }
    }
}

static void many_findings_fit_one_screen(void **state)
{
    (void)state;
    char name[400] = AWKWARD;
    memset(name + strlen(name), 'x', 300);
    char *screen = written(report_write_screen, report_of(500, name));
    int lines = 0;
    for (const char *at = screen; *at; at += strcspn(at, "\n") + 1, lines++)
        assert_in_range(strcspn(at, "\n"), 0, 120);
    assert_in_range(lines, 20, 24);
    assert_null(strchr(screen, '\033'));
    assert_contains(screen, "0 errors, 500 warnings; --html and --json have 495 more findings\n");
    free(screen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_text_in_the_page),
        cmocka_unit_test(like_findings_are_one_series_and_a_skipped_check_is_none),
        cmocka_unit_test(discovery_has_each_key_once_and_no_macro),
        cmocka_unit_test(long_names_are_cut_between_characters),
        cmocka_unit_test(many_findings_fit_one_screen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
