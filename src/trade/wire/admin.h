/*
 * Frames between an operator and a core, on the core's admin link. Each request has one answer.
 *
 * ADMIN_STATUS    answered with the same kind
 * ADMIN_RECORD    a head, with the record's type in `detail`, then the record; answered once it is applied
 * ADMIN_HANDOVER  a head, then the next primary's name in BUS_NAME_MAX bytes
 * ADMIN_RECOVER   a head
 */
#pragma once

#include "bus/app.h"
#include "trade/schema/findings.h"
#include "trade/schema/instrument.h"
#include "trade/wire/frame.h"

enum { ADMIN_TEXT_SIZE = 512 };

typedef enum { ADMIN_DONE, ADMIN_REFUSED, ADMIN_NOT_PRIMARY, ADMIN_UNKNOWN_OUTCOME, ADMIN_NOT_ON_DISK } admin_outcome;

/* `detail` is the outcome. */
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
    recovery_findings recovery;
} admin_status_frame;
ASSERT_SIZE(admin_status_frame, 1168);
