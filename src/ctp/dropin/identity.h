/*
 * How a CTP client names an order, and the terms that it expects echoed. They travel in the order's tag, which is
 * journaled, so that every later session knows them.
 */
#pragma once

#include "ctp/table/words.h"
#include "tickwire/trader.h"

/* An order that no drop-in placed has the second, and is named after its id. */
enum { CTP_OUR_FRONT = 1, CTP_OTHERS_FRONT = 2 };

typedef struct {
    int front_id, session_id;
    char ref[CTP_REF_SIZE];
    char price_type, time_condition, volume_condition;
} ctp_identity;

/* For the login that has made this request. Its next request gives another. */
int ctp_session_id(uint64_t request);

/* Reads an OrderRef: up to 12 digits, with spaces before them. Returns false for anything else. */
bool ctp_ref_encode(const char *text, uint64_t *number, uint64_t *code);
uint64_t ctp_tag_make(int session_id, uint64_t ref_code, char price_type, char time_condition);

/* From any report on the order. */
ctp_identity ctp_identity_read(const tw_report *report);
/* The same, whatever its tag says. */
ctp_identity ctp_identity_of_other(const tw_report *report);
