/* What a session asks its owner to send, as plain values, so that another process can do the encoding. */
#pragma once

#include "base/common.h"

enum { FIX_MESSAGE_MAX = 4096, FIX_COMP_ID_SIZE = 32, FIX_ADMIN_TEXT_SIZE = 72 };

/* MsgType values. */
enum {
    FIX_HEARTBEAT = '0',
    FIX_TEST_REQUEST = '1',
    FIX_RESEND_REQUEST = '2',
    FIX_REJECT = '3',
    FIX_SEQUENCE_RESET = '4',
    FIX_LOGOUT = '5',
    FIX_EXECUTION_REPORT = '8',
    FIX_CANCEL_REJECT = '9',
    FIX_LOGON = 'A',
    FIX_NEW_ORDER = 'D',
    FIX_CANCEL = 'F',
    FIX_STATUS_REQUEST = 'H',
    FIX_BUSINESS_REJECT = 'j',
};

/* The header fields that change from one message to the next. Times are since 1970, UTC. */
typedef struct {
    int64_t time_ns;
    int64_t first_time_ns; /* OrigSendingTime, where `poss_dup` is set */
    uint32_t seq;
    uint8_t type, poss_dup, reserved[2];
} fix_stamp;
ASSERT_SIZE(fix_stamp, 24);

/* The body of a session-level message. */
typedef struct {
    uint32_t number; /* HeartBtInt, BeginSeqNo, NewSeqNo or RefSeqNum */
    int32_t tag;     /* RefTagID, where `has_tag` is set */
    uint8_t reason;  /* SessionRejectReason or BusinessRejectReason */
    uint8_t has_tag;
    uint8_t reset;                  /* ResetSeqNumFlag */
    char ref_type[5];               /* RefMsgType */
    char text[FIX_ADMIN_TEXT_SIZE]; /* TestReqID or Text */
} fix_admin;
ASSERT_SIZE(fix_admin, 88);

/* Who speaks to whom. The texts end in a zero. */
typedef struct {
    char sender[FIX_COMP_ID_SIZE], target[FIX_COMP_ID_SIZE];
    bool fixt; /* FIXT.1.1 carrying FIX 5.0 SP2, as STEP gateways speak, in place of FIX.4.4 */
} fix_identity;
