/* The keys of [operator], and how it must fit the rest of the cluster. */
#include <string.h>

#include "trade/cluster/keys.h"
#include "trade/cluster/operators.h"

#define AT(member) offsetof(operator_section, member)

/* clang-format off */
static const cluster_key keys[] = {
    {"role", KEY_CHOICE, AT(choice), .help = "what this operator may do", .choices = {"view", "risk", "admin"},
     .is_required = true},
    {"key_file", KEY_PATH, AT(key_file), .help = "this operator's own key", .is_required = true},
    {0},
};
/* clang-format on */

static int check(const cluster *layout, const section *head, const char **key)
{
    const operator_section *self = SECTION_AS(operator_section, head);
    const char *shared[] = {layout->settings->key_file, layout->settings->admin_key_file};
    if (strcmp(head->name, SHARED_OPERATOR) == 0)
        return error_set(-EINVAL, "the audit gives that name to admin_key_file: choose another");
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (shared[i] && strcmp(shared[i], self->key_file) == 0)
            return key_refuse(key, "key_file", "that is a key of [cluster], and an operator needs one of their own");
    bool has_admin = false;
    FOR_EACH_OF (operator_section, other, layout) {
        if (other->head.line < head->line && strcmp(other->key_file, self->key_file) == 0)
            return key_refuse(key, "key_file", "that is %s's key, and an operator needs one of their own",
                              other->head.name);
        has_admin |= operator_role_of(other) == ROLE_ADMIN;
    }
    return has_admin ? 0
                     : key_refuse(key, "role",
                                  "one operator needs the role admin, since admin_key_file now serves only to look");
}

const section_type operator_section_type = {
    .help = "A person who may use 'tickwire admin'. Once there is one, admin_key_file serves only to look.",
    .size = sizeof(operator_section),
    .keys = keys,
    .check = check,
};
