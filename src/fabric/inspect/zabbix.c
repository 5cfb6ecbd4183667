/* The report as a file of Zabbix items, and the reader that the agent calls. The agent never runs an inspection. */
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "fabric/inspect/outputs.h"

enum { ZABBIX_VERSION = 1, ZABBIX_FILE_MAX = 64 << 20, DIGEST_BYTES = 8, KEY_BYTES = 128, MACRO_BYTES_MAX = 160 };

typedef struct {
    json_t *items;
    int failed;
} item_list;

static void set_item(item_list *self, const char *group, const char *name, const char *field, json_t *value)
{
    char key[KEY_BYTES];
    snprintf(key, sizeof key, "%s.%s.%s", group, name, field);
    self->failed |= json_object_set_new(self->items, key, value);
}

/* Zabbix expands macros in the names that it builds from discovered text, and every macro is in braces. */
static json_t *macro_text(const char *text)
{
    char plain[MACRO_BYTES_MAX + 1];
    snprintf(plain, sizeof plain, "%s", text);
    for (char *at = plain; *at; at++)
        *at = *at == '{' ? '(' : *at == '}' ? ')' : (unsigned char)*at < ' ' ? '?' : *at;
    return json_text(plain);
}

/* An item's key reaches the agent's shell, so a finding is known there only by a digest of what it is about. */
static void digest_finding(const json_t *each, char out[2 * DIGEST_BYTES + 1])
{
    static const char *const parts[] = {"check", "id", "subject"};
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *text = report_text(each, parts[i]);
        crypto_hash_sha256_update(&state, (const unsigned char *)text, strlen(text) + 1);
    }
    crypto_hash_sha256_final(&state, digest);
    sodium_bin2hex(out, 2 * DIGEST_BYTES + 1, digest, DIGEST_BYTES);
}

static void add_findings(item_list *self, const json_t *report)
{
    json_t *seen = json_object();
    const json_t *each;
    FOR_EACH_ROW (each, report, "findings") {
        char digest[2 * DIGEST_BYTES + 1];
        const char *level = report_text(each, "severity"), *fix = report_text(each, "fix");
        digest_finding(each, digest);
        if (strcmp(level, "info") == 0 || json_object_get(seen, digest)) /* the worst came first */
            continue;
        self->failed |= json_object_set_new(seen, digest, json_true());
        self->failed |=
            json_array_append_new(json_object_get(self->items, "findings"),
                                  json_pack("{ss ss so}", "{#KEY}", digest, "{#ID}", report_text(each, "id"),
                                            "{#SUBJECT}", macro_text(report_text(each, "subject"))));
        set_item(self, "finding", digest, "severity", json_integer(strcmp(level, "error") == 0 ? 2 : 1));
        set_item(self, "finding", digest, "message",
                 json_sprintf("%s%s%s", report_text(each, "message"), *fix ? " Fix: " : "", fix));
    }
    json_decref(seen);
}

static void add_peers(item_list *self, const json_t *report)
{
    static const char *const figures[] = {"p50_ns", "p99_ns"};
    const json_t *each;
    FOR_EACH_ROW (each, report, "peers") {
        const char *name = report_text(each, "name");
        self->failed |=
            json_array_append_new(json_object_get(self->items, "peers"), json_pack("{ss}", "{#PEER}", name));
        set_item(self, "peer", name, "up", json_integer(report_flag(each, "up")));
        for (size_t i = 0; report_flag(each, "up") && i < COUNT_OF(figures); i++)
            set_item(self, "peer", name, figures[i], json_integer(report_number(each, figures[i])));
    }
}

int report_write_zabbix(FILE *out, const json_t *report)
{
    item_list list = {.items = json_pack("{si si sI sI sI s[] s[]}", "version", ZABBIX_VERSION, "ok",
                                         report_flag(report, "ok"), "time_s", report_number(report, "time_s"), "errors",
                                         report_number(report, "errors"), "warnings", report_number(report, "warnings"),
                                         "findings", "peers")};
    add_findings(&list, report);
    add_peers(&list, report);
    if (list.failed) {
        json_decref(list.items);
        list.items = NULL;
    }
    return json_print(out, list.items);
}

static int print_item(FILE *out, const json_t *items, const char *key)
{
    json_t *value = json_object_get(items, key);
    const char *field = strncmp(key, "finding.", strlen("finding.")) == 0 ? strrchr(key, '.') : "";
    if (json_is_string(value))
        fprintf(out, "%s\n", json_string_value(value));
    else if (json_is_integer(value))
        fprintf(out, "%lld\n", json_integer_value(value));
    else if (value)
        return json_print(out, json_incref(value));
    else if (strcmp(field, ".severity") == 0) /* Zabbix goes on asking for a finding that has gone */
        fputs("0\n", out);
    else if (strcmp(field, ".message") == 0)
        fputs("Not found by the last inspection.\n", out);
    else
        return error_set(-ENOENT, "the last inspection has no value for '%s'", key);
    return 0;
}

int report_print_zabbix_item(FILE *out, const char *path, const char *key)
{
    char *text;
    size_t size;
    TRY(file_read(path, ZABBIX_FILE_MAX, &text, &size));
    json_t *items = json_loadb(text, size, 0, NULL);
    free(text);
    int result = report_number(items, "version") == ZABBIX_VERSION && json_object_get(items, "findings")
                     ? print_item(out, items, key)
                     : error_set(-EINVAL, "%s was not written by this version of 'tickwire inspect --zabbix'", path);
    json_decref(items);
    return result;
}
