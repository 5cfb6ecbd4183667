/*
 * Frames between an operator and a core, on the core's admin link. The link is named after the operator (msg/named.h).
 * Each request but a part and a signature has one answer.
 *
 * ADMIN_STATUS    answered with the same kind, and the role in `detail`. With `key` 1 it walks no accounts.
 * ADMIN_SIGN      a sign_frame, for the request that follows
 * ADMIN_RECORD    a head, with the record's type in `detail`, then the record; answered once it is applied
 * ADMIN_PART      a head, then the next bytes of the members of the act that follows. With `key` 0 it is the first.
 * ADMIN_ACT       an act_frame, which ends its parts; answered once it is applied, or at once if it is a dry run
 * ADMIN_REFERENCE a head, with a reference_part in `detail` and the first index in `key`; answered in kind
 * ADMIN_HANDOVER  a head, then the next primary's name in BUS_NAME_MAX bytes
 * ADMIN_RECOVER   a head
 */
#pragma once

#include "bus/app.h"
#include "trade/schema/findings.h"
#include "trade/schema/operators.h"
#include "trade/schema/problems.h"
#include "trade/wire/frame.h"

enum { ADMIN_TEXT_SIZE = 512 };

typedef enum { ADMIN_DONE, ADMIN_REFUSED, ADMIN_NOT_PRIMARY, ADMIN_UNKNOWN_OUTCOME, ADMIN_NOT_ON_DISK } admin_outcome;

typedef struct {
    frame_head head;
    char origin[PEER_ADDRESS_SIZE], id[ACT_ID_SIZE], reason[REASON_SIZE];
} sign_frame;

/* `detail` is the outcome. `key` is 1 if the act's id had been carried out already, and the text is then that act's. */
typedef struct {
    frame_head head;
    char text[ADMIN_TEXT_SIZE];
} admin_result_frame;
ASSERT_SIZE(admin_result_frame, 528);

typedef struct {
    frame_head head;
    uint32_t role, is_serving, epoch, bus_alarms;
    uint64_t sequence, commit, archived, snapshot;
    uint32_t fronts, gateways, strategies, member_count;
    struct {
        char name[BUS_NAME_MAX];
        uint64_t lag;
        uint32_t in_sync, connected;
    } members[BUS_MEMBERS_MAX];

    int64_t trading_ns;
    uint32_t trading_day, halted, full, accounts, halted_accounts, working_orders;
    uint64_t orders, rejected, cancels, fills, alarms;
    struct {
        uint32_t exists, logged_on;
        uint64_t sent, received, waiting;
    } venues[EXCHANGE_COUNT];
    char last_alarm[ADMIN_TEXT_SIZE];
    uint32_t close_only, reserved;
    recovery_findings recovery;
    uint64_t revision;
    problem_list problems;
} admin_status_frame;

/* `detail` is the record's type, and `key` is 1 for a dry run. `act.staged_bytes` is the size of all its parts. */
typedef struct {
    frame_head head;
    record_act act;
} act_frame;

/* The log's reference data, a page at a time. Each answer has the revision in `number`, and its items after the head.
 */
typedef enum {
    REFERENCE_SUMMARY,
    REFERENCE_CONTRACTS,
    REFERENCE_ACCOUNTS,
    REFERENCE_RATES,
    REFERENCE_MESSAGE_FEES,
} reference_part;

enum { REFERENCE_PAGE_ITEMS = 64 };

typedef struct {
    core_capacity capacity;
    record_settings settings;
    uint32_t follows_wall, trading_day, contracts, accounts;
    uint32_t exchanges; /* a bit for each that has a session */
    uint32_t settled_day, rates, message_fees;
    venue_settings venues[EXCHANGE_COUNT];
    holiday_list holidays;
} reference_summary;

typedef struct {
    record_contract contract;
    uint32_t is_delisted, reserved;
} logged_contract;

typedef struct {
    record_account_terms terms;
    uint32_t is_closed, is_retired;
} logged_account;
