#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/random.h"
#include "base/text/lines.h"
#include "support/test.h"

#define BYTES(literal) literal, sizeof(literal) - 1

static char joined[256];

static int join_line(void *context, text_line *line)
{
    (void)context;
    assert_int_equal(strlen(line->text), line->length);
    snprintf(joined + strlen(joined), sizeof joined - strlen(joined), "%d=%s;", (int)line->number, line->text);
    return strcmp(line->text, "bad") == 0 ? error_set(-EDOM, "a bad word") : 0;
}

static int read_bytes(const char *bytes, size_t size)
{
    joined[0] = '\0';
    return lines_each(test_file("text", bytes, size), join_line, NULL);
}

static void every_way_of_saving_gives_the_same_lines(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        size_t size;
    } files[] = {
        {BYTES("ab\n\n价\n")},
        {BYTES("ab\r\n\r\n价")},
        {BYTES("ab\r\r价\r")},
        {BYTES("\xef\xbb\xbf"
               "ab\n\r\n\xef\xbb\xbf价\n")},
        {BYTES("ab\n\n\xbc\xdb\n")},
        {BYTES("\xff\xfe"
               "a\0b\0\r\0\n\0\n\0\xf7\x4e")},
        {BYTES("\xfe\xff\0a\0b\0\n\0\n\x4e\xf7\0\n")},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_ok(read_bytes(files[i].bytes, files[i].size));
        assert_string_equal(joined, "1=ab;2=;3=价;");
    }
}

static void gbk_that_happens_to_be_utf8_is_judged_by_what_follows(void **state)
{
    (void)state;
    assert_ok(read_bytes(BYTES("\xd2\xbb\n\xbc\xdb\xb8\xf1\n")));
    assert_string_equal(joined, "1=一;2=价格;");
}

static void one_gbk_word_is_read_wherever_it_falls(void **state)
{
    (void)state;
    assert_ok(read_bytes(BYTES("id,\xd7\xee\xb4\xf3\xb3\xd6\xb2\xd6\n")));
    assert_string_equal(joined, "1=id,最大持仓;");
    static char late[16 * 1024 + 8];
    for (size_t start = sizeof late - 16; start + 4 <= sizeof late; start++) {
        memset(late, '\n', sizeof late);
        memcpy(late + start, (char[]){'\xd2', '\xbb', '\xbc', '\xdb'}, 4);
        line_reader *reader = NULL;
        text_line line = {0};
        assert_ok(lines_open(test_file("late", late, sizeof late), &reader));
        while (line.length == 0)
            assert_int_equal(lines_next(reader, &line), 1);
        assert_string_equal(line.text, "一价");
        lines_close(reader);
    }
}

static void other_encodings_are_refused_with_the_remedy(void **state)
{
    (void)state;
    static const char *const files[] = {
        "name\nM\xfcller,K\xf6ln\n",                                 /* Western */
        "name\n\x96\xc1\x95\xbf\x83\x52\x81\x5b\x83\x68,\x89\xbf\n", /* Shift JIS */
        "name\n\xd6\xe5\xed\xe0,\xe2\xf0\xe5\xec\xff\n",             /* Cyrillic */
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_int_equal(read_bytes(files[i], strlen(files[i])), -EINVAL);
        assert_error_has("text:2: ");
        assert_error_has("save it as UTF-8");
    }
    assert_int_equal(read_bytes(BYTES("a\0b\0\n\0")), -EINVAL);
    assert_error_has("save it as UTF-8");
}

static int pass_line(void *answer, text_line *line)
{
    return line->length ? *(int *)answer : 0;
}

static void a_file_past_the_limits_is_refused_unless_its_reader_renews_them(void **state)
{
    (void)state;
    static char empty_lines[FILE_LINES_MAX / 100];
    memset(empty_lines, '\n', sizeof empty_lines);
    const char *path = test_file("empty.gz", "", 0);
    gzFile file = gzopen(path, "wb1");
    for (int i = 0; i < 101; i++) {
        gzwrite(file, empty_lines, sizeof empty_lines);
        gzputs(file, i == 50 ? "word" : "");
    }
    gzclose(file);
    assert_int_equal(lines_each(path, pass_line, &(int){0}), -EINVAL);
    assert_error_has("empty.gz:5000001: the file is too long");
    assert_ok(lines_each(path, pass_line, &(int){LINES_RENEW}));
}

static void an_unset_character_field_is_blank(void **state)
{
    (void)state;
    assert_ok(read_bytes(BYTES("abcd,\0,e\n")));
    assert_string_equal(joined, "1=abcd, ,e;");
}

static void what_is_not_text_is_refused_with_its_place(void **state)
{
    (void)state;
    assert_int_equal(read_bytes(BYTES("one\nbad\n")), -EDOM);
    assert_error_has("text:2: a bad word");
    assert_int_equal(read_bytes(BYTES("first\n\0\0\0\0\0\0\0\0\0")), -EINVAL);
    assert_error_has("text:2: the line holds a run of zero bytes");
    assert_int_equal(read_bytes(BYTES("PK\3\4 workbook")), -EINVAL);
    assert_error_has("save the sheet as CSV");
    assert_int_equal(read_bytes(BYTES("\xff\xfe"
                                      "a\0b")),
                     -EINVAL);
    assert_error_has("UTF-16");
    assert_int_equal(lines_each(test_folder(), join_line, NULL), -EISDIR);
    static char long_line[LINE_BYTES_MAX + 1];
    memset(long_line, 'x', sizeof long_line);
    assert_ok(read_bytes(long_line, LINE_BYTES_MAX));
    assert_int_equal(read_bytes(long_line, sizeof long_line), -EINVAL);
    assert_error_has("longer than 65536 bytes");
}

enum { MANY_LINES = 3000 };

static int check_numbered(void *count, text_line *line)
{
    assert_int_equal(line->number, ++*(int *)count);
    assert_int_equal(line->length, random_mix((uint64_t)line->number) % 50 * strlen("😀"));
    return 0;
}

/* Pairs of surrogates and CRLFs fall across every kind of buffer boundary. */
static void a_long_gzipped_file_streams_and_a_cut_one_is_an_error(void **state)
{
    (void)state;
    const char *path = test_file("long.gz", "", 0);
    gzFile file = gzopen(path, "wb");
    gzwrite(file, "\xff\xfe", 2);
    for (uint64_t number = 1; number <= MANY_LINES; number++) {
        for (uint64_t i = random_mix(number) % 50; i > 0; i--)
            gzwrite(file, "\x3d\xd8\x00\xde", 4);
        gzwrite(file, "\r\0\n\0", 4);
    }
    gzclose(file);
    int count = 0;
    assert_ok(lines_each(path, check_numbered, &count));
    assert_int_equal(count, MANY_LINES);
    assert_ok(truncate(path, 2000));
    assert_int_equal(lines_each(path, check_numbered, &(int){0}), -EINVAL);
    assert_error_has("cut short");
}

static void wide_spaces_and_letters_become_plain(void **state)
{
    (void)state;
    char padded[] = "\u3000 a b\u00a0\t", wide[] = "ｒｕ１９，−价";
    assert_string_equal(text_trim(padded), "a b");
    text_narrow(wide);
    assert_string_equal(wide, "ru19,-价");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_lines),
        cmocka_unit_test(gbk_that_happens_to_be_utf8_is_judged_by_what_follows),
        cmocka_unit_test(one_gbk_word_is_read_wherever_it_falls),
        cmocka_unit_test(other_encodings_are_refused_with_the_remedy),
        cmocka_unit_test(a_file_past_the_limits_is_refused_unless_its_reader_renews_them),
        cmocka_unit_test(an_unset_character_field_is_blank),
        cmocka_unit_test(what_is_not_text_is_refused_with_its_place),
        cmocka_unit_test(a_long_gzipped_file_streams_and_a_cut_one_is_an_error),
        cmocka_unit_test(wide_spaces_and_letters_become_plain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
