/* The head of every message between the platform's roles. Each frame is a head and a body of plain structs. */
#pragma once

#include <string.h>

#include "base/common.h"
#include "tickwire/msg.h"

/* The first byte of a frame in every release. A release that changes any frame raises it, and refuses all others. */
enum { FRAME_VERSION = 2 };

/* The header named above each group says what its frames hold. */
typedef enum {
    /* wire/client.h: strategy, front and core */
    FRAME_LOGIN = 1,
    FRAME_WELCOME = 4,
    FRAME_REFUSED,
    FRAME_CORE_READY,
    FRAME_ATTACH,
    FRAME_ATTACHED,
    FRAME_DETACH,
    FRAME_ORDER,
    FRAME_CANCEL,
    FRAME_QUERY,
    FRAME_REPORT,
    FRAME_TERMS,
    FRAME_READ,
    FRAME_DAY,
    FRAME_QUERY_ORDERS,
    FRAME_ARM,
    FRAME_DISARM,
    FRAME_REVISION,

    /* wire/peer.h: any role and a core */
    FRAME_HELLO = 32,
    FRAME_PRIMARY,
    FRAME_VENUE_STATE,
    FRAME_VENUE_GRANT,
    FRAME_VENUE_RESUME,
    FRAME_VENUE_REVOKE,
    FRAME_VENUE_OUTPUT,
    FRAME_VENUE_INPUT,
    FRAME_FEED_ATTACH,
    FRAME_FEED_RESUME,
    FRAME_FEED_RECORD,
    FRAME_SYNC,
    FRAME_SYNCED,
    FRAME_SECRETS,
    FRAME_AWAKE,
    FRAME_VENUE_SYNC,

    /* wire/admin.h: an operator and a core */
    FRAME_ADMIN_STATUS = 64,
    FRAME_ADMIN_RECORD,
    FRAME_ADMIN_HANDOVER,
    FRAME_ADMIN_RECOVER,
    FRAME_ADMIN_RESULT,
    FRAME_ADMIN_PART,
    FRAME_ADMIN_ACT,
    FRAME_ADMIN_REFERENCE,
    FRAME_ADMIN_SIGN,
    FRAME_ADMIN_RISK, /* wire/risk.h */

    /* wire/replay.h: the feed, strategies and the exchange simulator */
    FRAME_TICK = 96,
    FRAME_JOIN,
    FRAME_START,
    FRAME_TURN,
    FRAME_IDLE,
    FRAME_QUOTE,
    FRAME_RELEASE,
    FRAME_RELEASED,
    FRAME_END,
    FRAME_AUDIT,
    FRAME_FINISHED,
    FRAME_COUNT,
} frame_kind;

typedef struct {
    uint8_t version, kind;
    uint16_t detail;
    uint32_t key;
    uint64_t number;
} frame_head;
ASSERT_SIZE(frame_head, 16);

static inline frame_head frame_make(frame_kind kind, uint16_t detail, uint32_t key, uint64_t number)
{
    return (frame_head){FRAME_VERSION, (uint8_t)kind, detail, key, number};
}

/*
 * Copies the head out, since a peer on shared memory can change it under us. Its kind is 0 if the message is no frame
 * of ours.
 */
static inline frame_head frame_head_of(const tw_msg *message)
{
    frame_head head = {0};
    if (LIKELY(message->len >= sizeof head))
        memcpy(&head, message->data, sizeof head);
    if (UNLIKELY(head.version != FRAME_VERSION))
        head.kind = 0;
    return head;
}

/* For the first frame of a link, or one that made no sense: -EPROTO with a sentence if another release sent it. */
COLD int frame_check_version(const tw_msg *message, const char *sender);

/* Copies a whole frame out. One that is longer than `size` is fine. */
static inline bool frame_read(const tw_msg *message, void *frame, size_t size)
{
    if (UNLIKELY(message->len < size))
        return false;
    memcpy(frame, message->data, size);
    return true;
}

/* What follows the head of a message that has one. */
static inline const void *frame_body(const tw_msg *message)
{
    return (const frame_head *)message->data + 1;
}

static inline size_t frame_body_size(const tw_msg *message)
{
    return message->len - sizeof(frame_head);
}
