/* What the plug-in driver gives the venue machine as a raw message. The journal stores it as it is. */
#pragma once

#include "trade/schema/venue_message.h"

enum { PLUGIN_MESSAGE_VERSION = 1 };

typedef enum { PLUGIN_UP = 1, PLUGIN_REPORT, PLUGIN_ARRIVED, PLUGIN_MISSING } plugin_message_kind;

typedef struct {
    uint8_t version, kind, reserved[6];
    uint64_t position;    /* in the venue's flow of reports, or 0 */
    uint64_t answered_id; /* the order or cancel that this answers, or 0 */
    venue_report report;
} plugin_message;
ASSERT_SIZE(plugin_message, 72);
