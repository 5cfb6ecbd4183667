#include <float.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/random.h"
#include "base/text/csv_write.h"
#include "base/text/table.h"
#include "support/test.h"

enum { ID, CASH, NOTE };

static const table_column columns[] = {
    [ID] = {"id", "account|账号", true}, [CASH] = {"cash", "opening_cash|资金", false}, [NOTE] = {"note", NULL, false}};

/* Every row as "id=cash;", or the error's sentence. */
static const char *read_all(const char *text, const char *mapping)
{
    static char rows[1024];
    table *file = NULL;
    int result = table_open(test_file("t.csv", text, strlen(text)), columns, COUNT_OF(columns), mapping, &file);
    for (rows[0] = '\0'; result >= 0 && (result = table_next(file)) > 0;) {
        char number[DECIMAL_TEXT_MAX];
        int64_t cash = 0;
        result = table_decimal(file, CASH, 4, &cash);
        snprintf(rows + strlen(rows), sizeof rows - strlen(rows), "%s=%s;", table_text(file, ID),
                 result > 0 ? decimal_format(number, cash, 4, 0) : "absent");
    }
    table_close(file);
    return result < 0 ? error_text() : rows;
}

static void a_table_reads_the_same_however_it_was_saved(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        {"id,cash\na1,1234.5\nb2,7\n"},
        {"Extra, Opening Cash (CNY) ,ACCOUNT\nx,\"1,234.50\",a1\n\"two\nlines\",7, b2 \n"},
        {"sep=;\nAccount\nAccounts, as of today\n\nid;cash;\n;;\na1;1.234,5;\n# closed\nb2;7\nTotal;1241,5\n"},
        {"账号\t\t资金（元）\n--\t\t--\nａ１\t\t１２３４．５\n账号\t\t资金（元）\n=\"b2\"\t\t¥7\n"},
        {"|id|cash|\n|--|--|\n|a1|1.2345E+03|\n|b2|700%|\n"},
        {"```csv\nid,cash\n,(yuan)\na1,1234.5\nb2,7\n```\n"},
        {"a1,x,1234.5\nb2,y,7\n", "id,-,cash"},
        {"Kunde;Geld\na1;1 234,5\nb2;7\n", "id,cash"},
        {"Kunde,cash,Geld\na1,0,1234.5\nb2,0,7\n", "id=kunde, cash=3"},
        {"id,cash,cash\na1,0,1234.5\nb2,0,7\n", "cash=3"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_string_equal(read_all(files[i][0], files[i][1]), "a1=1234.5;b2=7;");
}

static void what_cannot_be_placed_or_read_is_named(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"", NULL, "t.csv is empty"},
        {"a1,1234.5\nb2,7\n", NULL, "has no header row"},
        {"a1,1234.5\nb2,7\n", NULL, "--columns"},
        {"who,cash\na,1\n", NULL, "t.csv:1: the header has no column for 'id'"},
        {"id,资金,资金\n", NULL, "'资金' appears twice, as column 2 and as column 3"},
        {"id,cash\n", "money=2", "--columns: 'money' is not one of id,cash,note"},
        {"id,cash\n", "cash=Geld", "'Geld', which is not in the header"},
        {"id,cash\n", "cash=3", "but the file has 2"},
        {"id,cash\n", "id,id", "given twice"},
        {"id,cash\na,1\n\nb,12x\n", NULL, "t.csv:4: column 'cash': '12x' is not a number"},
        {"id,cash\na,\"12,34,5\"\n", NULL, "is not a number"},
        {"id,cash\na,1e30\n", NULL, "too large"},
        {"id,cash\na,1,234\n", NULL, "t.csv:2: the row has 3 cells"},
        {"id;cash\na;1,234\n", NULL, "could mark decimals or thousands"},
        {"id,cash\n\"a,1\nb,2\n", NULL, "t.csv:2: a quote is opened"},
        {"id,cash,note\n\"a,1,x\nb,2,\"\n", NULL, "not closed until line 3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(read_all(cases[i][0], cases[i][1]), cases[i][2]);
}

static void the_file_settles_what_a_comma_or_a_point_means(void **state)
{
    (void)state;
    assert_string_equal(read_all("id;cash\na;0,5\nb;1,234\nc;1.234\n", NULL), "a=0.5;b=1.234;c=1234;");
    assert_string_equal(read_all("id;cash\na;0.5\nb;1,234\nc;1.234\n", NULL), "a=0.5;b=1234;c=1.234;");
    assert_string_equal(read_all("id,cash\na,\"1,234\"\n", NULL), "a=1234;");
}

static void dbl_max_is_absent_however_it_is_printed(void **state)
{
    (void)state;
    char text[1024];
    snprintf(text, sizeof text, "id,cash\na,%f\nb,%g\nc,%.17E\nd,1.79769e+308\ne,N/A\nf,\ng,nan\nh,1.#INF\n", DBL_MAX,
             -DBL_MAX, DBL_MAX);
    assert_string_equal(read_all(text, NULL),
                        "a=absent;b=absent;c=absent;d=absent;e=absent;f=absent;g=absent;h=absent;");
}

static void written_text_is_never_a_formula_and_reads_back(void **state)
{
    (void)state;
    static const char *const texts[] = {"=1+1", "+a", "-2", "@x", "'=q", "a,\"b\"", "x\ny", "#1", "价 格", "'tis"};
    char *written = NULL;
    size_t size = 0;
    csv_writer writer = {.out = open_memstream(&written, &size)};
    fputs("id,cash\n", writer.out);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        csv_put_text(&writer, texts[i]);
        csv_put_decimal(&writer, -150, 2, 2);
        csv_end_row(&writer);
    }
    fclose(writer.out);
    assert_contains(written, "\n\"'=1+1\",-1.50\n\"'+a\",-1.50\n\"'-2\",-1.50\n\"'@x\",-1.50\n");
    table *file = NULL;
    assert_ok(table_open(test_file("w.csv", written, size), columns, COUNT_OF(columns), NULL, &file));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_int_equal(table_next(file), 1);
        assert_string_equal(table_text(file, ID), texts[i]);
    }
    table_close(file);
    free(written);
}

static void any_bytes_give_rows_or_a_sentence_that_names_the_file(void **state)
{
    (void)state;
    static const char *const pieces[] = {"id", "cash", ",", ";",    "\"",   "\n", "\r",
                                         "1",  ".",    "=", "\xef", "\xbc", "%",  " "};
    random_source random = {1};
    for (int run = 0; run < 500; run++) {
        char text[256] = "id,cash\n";
        for (int i = 0; i < 40; i++)
            strncat(text, pieces[random_below(&random, COUNT_OF(pieces))], 4);
        const char *rows = read_all(text, NULL);
        assert_true(rows != error_text() || strstr(rows, "t.csv"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_reads_the_same_however_it_was_saved),
        cmocka_unit_test(what_cannot_be_placed_or_read_is_named),
        cmocka_unit_test(the_file_settles_what_a_comma_or_a_point_means),
        cmocka_unit_test(dbl_max_is_absent_however_it_is_printed),
        cmocka_unit_test(written_text_is_never_a_formula_and_reads_back),
        cmocka_unit_test(any_bytes_give_rows_or_a_sentence_that_names_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
