/* What the simulator demands of the messages that it serves. It lets other fields pass. */
#include "trade/roles/exchange/simulator.h"

static const fix_field_rule fields[] = {
    {TAG_MSG_SEQ_NUM, FORMAT_INTEGER, NULL},
    {TAG_ORDER_QTY, FORMAT_DECIMAL, NULL},
    {TAG_ORD_TYPE, FORMAT_CHAR, "2"},
    {TAG_POSS_DUP_FLAG, FORMAT_CHAR, "Y N"},
    {TAG_PRICE, FORMAT_DECIMAL, NULL},
    {TAG_SENDING_TIME, FORMAT_TIME, NULL},
    {TAG_SIDE, FORMAT_CHAR, "1 2"},
    {TAG_TIME_IN_FORCE, FORMAT_CHAR, "0 3 4"},
    {TAG_TRANSACT_TIME, FORMAT_TIME, NULL},
    {TAG_POSITION_EFFECT, FORMAT_CHAR, "O C"},
    {TAG_ORIG_SENDING_TIME, FORMAT_TIME, NULL},
};

#define REQUIRED(number)                                                                                               \
    {                                                                                                                  \
        .tag = (number), .required = true                                                                              \
    }
#define OPTIONAL(number)                                                                                               \
    {                                                                                                                  \
        .tag = (number)                                                                                                \
    }

static const fix_member header[] = {REQUIRED(TAG_BEGIN_STRING),      REQUIRED(TAG_BODY_LENGTH),
                                    REQUIRED(TAG_MSG_TYPE),          REQUIRED(TAG_SENDER_COMP_ID),
                                    REQUIRED(TAG_TARGET_COMP_ID),    REQUIRED(TAG_MSG_SEQ_NUM),
                                    REQUIRED(TAG_SENDING_TIME),      OPTIONAL(TAG_POSS_DUP_FLAG),
                                    OPTIONAL(TAG_ORIG_SENDING_TIME), {0}};

static const fix_member trailer[] = {REQUIRED(TAG_CHECKSUM), {0}};

static const fix_member new_order[] = {REQUIRED(TAG_CL_ORD_ID),
                                       REQUIRED(TAG_SYMBOL),
                                       REQUIRED(TAG_SIDE),
                                       REQUIRED(TAG_TRANSACT_TIME),
                                       REQUIRED(TAG_ORDER_QTY),
                                       REQUIRED(TAG_ORD_TYPE),
                                       REQUIRED(TAG_PRICE),
                                       OPTIONAL(TAG_ACCOUNT),
                                       OPTIONAL(TAG_TIME_IN_FORCE),
                                       OPTIONAL(TAG_POSITION_EFFECT),
                                       OPTIONAL(TAG_SECONDARY_CL_ORD_ID),
                                       OPTIONAL(TAG_TEXT),
                                       {0}};

static const fix_member cancel[] = {REQUIRED(TAG_CL_ORD_ID), REQUIRED(TAG_ORIG_CL_ORD_ID), REQUIRED(TAG_SYMBOL),
                                    REQUIRED(TAG_SIDE),      REQUIRED(TAG_TRANSACT_TIME),  {0}};

static const fix_member status_request[] = {REQUIRED(TAG_CL_ORD_ID), REQUIRED(TAG_SYMBOL), REQUIRED(TAG_SIDE), {0}};

static const fix_message_rule messages[] = {{"D", new_order}, {"F", cancel}, {"H", status_request}};

const fix_dictionary simulator_dictionary = {fields, COUNT_OF(fields), messages,       COUNT_OF(messages),
                                             header, trailer,          .partial = true};
