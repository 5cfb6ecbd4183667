/* Who may do what, and the records that say who did: the audit is made from these. */
#pragma once

#include "trade/schema/partition_records.h"

/* Each may do all that those before it may. Stored in the log. */
typedef enum { ROLE_NONE, ROLE_VIEW, ROLE_RISK, ROLE_ADMIN } operator_role;

static inline const char *operator_role_name(unsigned role)
{
    static const char *const names[] = {"none", "view", "risk", "admin"};
    return names[role <= ROLE_ADMIN ? role : ROLE_NONE];
}

/* A risk officer restricts trading and closes positions. Whatever opens one, moves money or rewrites the books takes an
 * admin. */
static inline operator_role record_least_role(unsigned type, const void *record, size_t size)
{
    switch (type) {
    case RECORD_LIMIT:
    case RECORD_HALT:
    case RECORD_RESUME:
    case RECORD_CANCEL_ALL:
    case RECORD_ACKNOWLEDGE:
    case RECORD_CLOSE_ONLY:
    case RECORD_OPERATOR_CANCEL:
    case RECORD_LIQUIDATE:
        return ROLE_RISK;
    case RECORD_OPERATOR_ORDER:
        return size == sizeof(record_operator_order) &&
                       ((const uint8_t *)record)[offsetof(record_operator_order, terms.offset)] != TW_OPEN
                   ? ROLE_RISK
                   : ROLE_ADMIN;
    default:
        return ROLE_ADMIN;
    }
}

/* The name of whoever proves admin_key_file. */
#define SHARED_OPERATOR "admin_key"

enum { OPERATOR_NAME_SIZE = 32, PEER_ADDRESS_SIZE = 64, ACT_ID_SIZE = 48 };

/* It stands for the next record, if that has its epoch and type. Texts are padded with zeros. */
typedef struct {
    char name[OPERATOR_NAME_SIZE];
    char address[PEER_ADDRESS_SIZE]; /* of the link, as the core saw it */
    char origin[PEER_ADDRESS_SIZE];  /* of the person, as a console at that address said */
    char id[ACT_ID_SIZE];            /* an act with an id that the log has carried out lately changes nothing */
    char reason[REASON_SIZE];
    uint16_t type;
    uint8_t role, reserved[5];
} record_signature;
ASSERT_SIZE(record_signature, 456);

/* Stored in the log: add at the end. */
typedef enum {
    VISIT_ACCOUNT_LOGIN, /* its name is the login's own, if it has one */
    VISIT_OPERATOR_LOGIN,
    VISIT_HANDOVER,
    VISIT_RECOVER,
    VISIT_ACT, /* one that the role does not allow */
    VISIT_KINDS,
} visit_kind;

static inline bool visit_is_login(unsigned kind)
{
    return kind <= VISIT_OPERATOR_LOGIN;
}

enum { VISIT_TEXT_SIZE = 168 };

/* Something for the audit that changes no state. */
typedef struct {
    record_signature by;
    char account[ACCOUNT_ID_SIZE];
    char text[VISIT_TEXT_SIZE];
    uint8_t kind, is_refused, reserved[6];
} record_visit;
ASSERT_SIZE(record_visit, 648);
