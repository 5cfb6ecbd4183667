/* Orders, cancels and their reports in FIX's terms. docs/venues.md lists the fields. */
#pragma once

#include "trade/fix/writer.h"
#include "trade/schema/records.h"
#include "trade/schema/venue_message.h"

/* A ClOrdID is the partition in four hexadecimal digits, then the id in sixteen. */
enum { FIX_CLIENT_ID_SIZE = 20 };

char *fix_put_client_id(char *at, uint16_t partition, uint64_t id);
/* 0 if the text is no ClOrdID of this partition's. */
uint64_t fix_read_client_id(fix_text text, uint16_t partition);

/* Writes a NewOrderSingle or an OrderCancelRequest, as the stamp says, and returns its size. */
size_t fix_write_command(fix_writer *writer, char *out, const fix_stamp *stamp, uint16_t partition,
                         const venue_command *command);

/* Reads a NewOrderSingle's side, offset and flags. */
void fix_read_terms(const fix_message *message, uint8_t *side, uint8_t *offset, uint8_t *flags);

/* Adds the fields that fix_read_terms reads, but for the side. Without `codes` it leaves Text free. */
char *fix_add_terms(char *at, uint8_t offset, uint8_t flags, bool codes);

size_t fix_write_status_request(fix_writer *writer, char *out, const fix_stamp *stamp, uint16_t partition,
                                const venue_command *order);
/* Whether the message says where an order stands, as the answer to such a request does. */
bool fix_is_status(const fix_message *message, rules_id rules);
/* Sets the kind and lots of that answer. Returns false if they cannot be read. */
bool fix_read_status(const fix_message *message, venue_report *answer);
/* Reads an order's account, symbol, terms and request number from a report. Only the last may be missing. */
bool fix_read_echo(const fix_message *message, venue_command *order);

typedef enum {
    FIX_REPORT_NEWS,      /* it is for the core */
    FIX_REPORT_NOTHING,   /* it changes nothing, such as "pending cancel" */
    FIX_REPORT_UNREADABLE /* a kind that we cannot book, or a fill whose numbers cannot be read */
} fix_report_result;

/* Reads an ExecutionReport or OrderCancelReject. `*answered_id` is the id in its ClOrdID, which has thus arrived. */
fix_report_result fix_read_report(const fix_message *message, uint16_t partition, rules_id rules, venue_execution *out,
                                  uint64_t *answered_id);
