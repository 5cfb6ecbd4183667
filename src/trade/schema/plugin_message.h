/* What the plug-in driver and the venue machine say to each other. The journal stores the driver's as they are. */
#pragma once

#include "trade/schema/venue_message.h"

enum { PLUGIN_MESSAGE_VERSION = 1 };

typedef enum {
    PLUGIN_UP = 1,
    PLUGIN_REPORT,
    PLUGIN_ARRIVED,
    PLUGIN_MISSING,
    PLUGIN_JOINED, /* up, and wants to be asked about every order */
    PLUGIN_REFUSED,
    PLUGIN_ALARM,
} plugin_message_kind;

typedef struct {
    uint8_t version, kind;
    uint8_t state; /* in PLUGIN_ARRIVED: the order's, with its traded lots in `report`; or 0 */
    uint8_t reserved[3];
    uint16_t details_size; /* the bytes of plugin_details that follow. The rest of that is zero. */
    uint64_t position;     /* in the venue's flow of reports, or 0 */
    uint64_t answered_id;  /* the order or cancel that this answers, or 0 */
    venue_report report;
} plugin_message;
ASSERT_SIZE(plugin_message, 72);

typedef struct {
    char venue_id[TW_VENUE_ID_SIZE];
    char text[248];
    venue_command terms; /* of kind VENUE_NEW, or 0 for none */
} plugin_details;
ASSERT_SIZE(plugin_details, 360);

typedef struct {
    plugin_message head;
    plugin_details details;
} plugin_full_message;

/* These two take the place of a venue_output's command. The first is a FIX_LOGON's. */
typedef struct {
    uint64_t position, identity, last_counter;
    int64_t order_age_ns;
    uint64_t is_recovering;
} plugin_logon;

/* An output of this type comes just before a query, which has no room for the exchange's id. */
enum { PLUGIN_NAMING = 2 };

typedef struct {
    uint64_t order_id;
    char venue_id[TW_VENUE_ID_SIZE];
} plugin_naming;
