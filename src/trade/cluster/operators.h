/* Operators' roles, and the secrets that their links prove. */
#pragma once

#include "trade/cluster/cluster.h"
#include "trade/schema/operators.h"

static inline operator_role operator_role_of(const operator_section *self)
{
    return (operator_role)(ROLE_VIEW + self->choice);
}

/* Of admin_key_file. Where operators have names, nothing is done without one. */
static inline operator_role operator_shared_role(const cluster *layout)
{
    return CLUSTER_FIRST(operator_section, layout) ? ROLE_VIEW : ROLE_ADMIN;
}

/* A hash of a key, in hex. */
typedef struct {
    char text[65];
} operator_secret;

int operator_secret_load(const char *key_file, operator_secret *out);
/* Of a key as it was typed. */
operator_secret operator_secret_of(const char *key);
