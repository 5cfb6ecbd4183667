#include "trade/tools/admin/login.h"

#include <sodium.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "trade/tools/admin/console.h"

#define PATIENCE_NS (500 * NS_PER_MS)

operator_role command_least_role(const char *command)
{
    static const struct {
        const char *command;
        unsigned type;
    } commands[] = {
        {"halt", RECORD_HALT},   {"resume", RECORD_RESUME},           {"cancel-all", RECORD_CANCEL_ALL},
        {"limit", RECORD_LIMIT}, {"acknowledge", RECORD_ACKNOWLEDGE},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(command, commands[i].command) == 0)
            return record_least_role(commands[i].type);
    return strcmp(command, "status") == 0 ? ROLE_VIEW : ROLE_ADMIN;
}

static int tell_audit(console *link, const char *name, bool is_refused)
{
    console_core *primary;
    char answer[ADMIN_TEXT_SIZE];
    link->is_brief = true;
    TRY(console_await_primary(link, 0, NULL, &primary));
    return console_ask(link, primary, frame_make(FRAME_ADMIN_CONSOLE_LOGIN, is_refused, 0, 0), name,
                       strnlen(name, OPERATOR_NAME_SIZE), answer);
}

int operator_log_in(const cluster *layout, const char *name, const char *key, const char *origin, operator_role *out)
{
    const operator_section *found = CLUSTER_FIND(operator_section, layout, name);
    operator_secret wanted = {""}, given = operator_secret_of(key);
    if (found && operator_secret_load(found->key_file, &wanted) < 0)
        log_line("operator %s cannot log in here: %s", name, error_text());
    bool is_right = found && sodium_memcmp(wanted.text, given.text, sizeof given.text) == 0;
    sodium_memzero(&wanted, sizeof wanted);
    sodium_memzero(&given, sizeof given);

    console link;
    console_user user = {.name = is_right ? name : NULL, .origin = origin};
    if (console_open_as(&link, layout, PATIENCE_NS, &user) < 0 || tell_audit(&link, name, !is_right) < 0)
        log_line("warning: a login from %s is not in the audit: %s", origin, error_text());
    console_close(&link);
    *out = is_right ? operator_role_of(found) : ROLE_NONE;
    return is_right ? 0 : error_set(-EACCES, "wrong name or key");
}
