#include "golden/golden.h"

#include <glob.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"

enum { MESSAGES_MAX = 128, MESSAGE_BYTES_MAX = 4096, NAME_MAX_BYTES = 64 };

typedef struct {
    _Alignas(CACHE_LINE) uint8_t bytes[MESSAGE_BYTES_MAX];
    char name[NAME_MAX_BYTES];
    size_t size;
    bool was_read;
} golden_message;

static const char *release;
static bool is_writing;
static char file_path[PATH_MAX];
static golden_message messages[MESSAGES_MAX];
static size_t message_count;

const char *golden_path(const char *name)
{
    static char path[PATH_MAX];
    assert_ok(path_format(path, "%s/%s", release, name));
    return path;
}

bool golden_is_writing(void)
{
    return is_writing;
}

static golden_message *add_message(const char *name)
{
    assert_true(message_count < MESSAGES_MAX && strlen(name) < NAME_MAX_BYTES);
    golden_message *added = memset(&messages[message_count++], 0, sizeof *added);
    memcpy(added->name, name, strlen(name));
    return added;
}

void golden_open(const char *name)
{
    assert_ok(path_format(file_path, "%s/wire/%s.txt", release, name));
    message_count = 0;
    if (is_writing)
        return;
    char *text, *rest = NULL;
    size_t size;
    assert_ok(file_read(file_path, 1 << 20, &text, &size));
    for (char *word = strtok_r(text, " \r\n", &rest); word; word = strtok_r(NULL, " \r\n", &rest)) {
        golden_message *message = add_message(word);
        const char *hex = strtok_r(NULL, " \r\n", &rest);
        assert_non_null(hex);
        assert_ok(sodium_hex2bin(message->bytes, MESSAGE_BYTES_MAX, hex, strlen(hex), NULL, &message->size, NULL));
    }
    free(text);
    assert_true(message_count > 0);
}

tw_msg golden_kept(const char *name)
{
    golden_message *kept = messages;
    while (kept < messages + message_count && strcmp(kept->name, name) != 0)
        kept++;
    if (kept == messages + message_count)
        fail_msg("%s has no %s", file_path, name);
    kept->was_read = true;
    return (tw_msg){.data = kept->bytes, .len = kept->size};
}

tw_msg golden_bytes(const char *name, const void *data, size_t size)
{
    if (is_writing) {
        assert_in_range(size, 1, MESSAGE_BYTES_MAX);
        golden_message *added = add_message(name);
        memcpy(added->bytes, data, added->size = size);
    }
    tw_msg kept = golden_kept(name);
    if (kept.len != size || memcmp(kept.data, data, size) != 0)
        fail_msg("%s: %s now reads as other bytes", file_path, name);
    return kept;
}

static void write_messages(void)
{
    assert_ok(folder_create(golden_path("wire")));
    FILE *out = fopen(file_path, "wx");
    assert_non_null(out);
    for (const golden_message *each = messages; each < messages + message_count; each++) {
        char hex[2 * MESSAGE_BYTES_MAX + 1];
        fprintf(out, "%s %s\n", each->name, sodium_bin2hex(hex, sizeof hex, each->bytes, each->size));
    }
    assert_int_equal(fclose(out), 0);
}

void golden_close(void)
{
    for (const golden_message *each = messages; each < messages + message_count; each++)
        if (!each->was_read)
            fail_msg("%s: %s was not read", file_path, each->name);
    if (is_writing)
        write_messages();
}

/* `--check FOLDER` reads that folder alone. */
int golden_main(int argc, char **argv, const struct CMUnitTest *tests, size_t count)
{
    is_writing = argc == 3 && strcmp(argv[1], "--write") == 0;
    if (argc != 1 && !is_writing && !(argc == 3 && strcmp(argv[1], "--check") == 0)) {
        fprintf(stderr, "Usage: %s [--write FOLDER | --check FOLDER]\n", argv[0]);
        return 2;
    }
    glob_t found = {0};
    if (sodium_init() < 0 || (argc == 1 && glob(TICKWIRE_SOURCE_DIR "/tests/golden/[0-9]*.[0-9]*", 0, NULL, &found))) {
        fprintf(stderr, "There is no release's folder in tests/golden.\n");
        return 1;
    }
    int failed = 0;
    for (size_t i = 0; i < (argc == 1 ? found.gl_pathc : 1); i++) {
        release = argc == 1 ? found.gl_pathv[i] : argv[2];
        failed += _cmocka_run_group_tests(release, tests, count, NULL, NULL);
    }
    globfree(&found);
    return failed != 0;
}
