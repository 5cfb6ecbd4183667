#include <stdlib.h>

#include "base/text/json.h"
#include "fabric/findings.h"
#include "support/test.h"

static void the_worst_come_first_and_names_stay_text(void **state)
{
    (void)state;
    findings list = {0};
    findings_add(&list, "note", SEVERITY_INFO, "a", NULL, "fine");
    assert_false(findings_failed(&list));
    findings_add(&list, "link_narrow", SEVERITY_ERROR, "h\x1b[2J\xff", "reseat it", "%dx", 1);
    assert_true(findings_failed(&list));

    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_ok(findings_print(out, &list));
    fclose(out);
    assert_string_equal(
        text, "error [link_narrow] h?[2J\xff\n  1x\n  fix: reseat it\ninfo [note] a\n  fine\n1 error, 0 warnings\n");
    free(text);

    json_t *array = findings_json(&list);
    assert_string_equal(json_string_value(json_object_get(json_array_get(array, 0), "subject")), "h\x1b[2J?");
    json_decref(array);
    findings_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_worst_come_first_and_names_stay_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
