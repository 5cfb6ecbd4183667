/*
 * The main counter's files: a first line whose letters say how our side stands, and then up to three files.
 * Words: src/trade/tools/reconcile/statements.c src/trade/tools/reconcile/tables.c
 */
#include "fuzz/support/fuzz.h"
#include "trade/tools/reconcile/mismatches.h"
#include "trade/tools/reconcile/theirs.h"

static void check_differences(pairing *books)
{
    history_list none = {0};
    json_t *answer = NULL;
    if (!SUCCEEDS(mismatches_find(books, &none, "cluster.ini", NULL, &answer), "")) {
        json_decref(answer);
        return;
    }
    const json_t *differences = json_object_get(answer, "differences");
    REQUIRE(json_is_true(json_object_get(answer, "agree")) == (json_array_size(differences) == 0));
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *row = json_array_get(differences, i);
        const char *command = json_string_value(json_object_get(row, "command"));
        REQUIRE(command ? !strpbrk(command, "\r\n") : json_is_string(json_object_get(row, "advice")));
    }
    fuzz_check_json(answer);
}

void fuzz_one(fuzz_input input)
{
    static const char *const paths[] = {"first.txt", "second.txt", "third.txt"};
    fuzz_input ours = fuzz_line(&input);
    pairing books = {0};
    REQUIRE_OK(instruments_builtin(&books.instruments));
    bool is_read = true;
    for (size_t i = 0; i < COUNT_OF(paths) && is_read && fuzz_part_file(&input, paths[i]); i++)
        is_read = SUCCEEDS(theirs_read_file(&books, paths[i]), paths[i]);
    books.is_settled = books.is_last_settled = memchr(ours.data, 's', ours.size);
    for (size_t i = 0; i < books.account_count; i++)
        books.accounts[i].is_ours = i > 0 || !memchr(ours.data, 'u', ours.size);
    if (is_read)
        check_differences(&books);
    pairing_free(&books);
}
