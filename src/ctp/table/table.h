/*
 * CTP's binary interface, for every version that Tickwire speaks, with no header of the vendor's.
 *
 * Code works on plain structs that hold the fields we use, under CTP's names: `struct ctp_order` stands for
 * CThostFtdcOrderField. ctp_pack and ctp_unpack move one to and from a version's own layout. An Api or a Spi is an
 * object whose first word points to an array of functions, each of which takes the object first.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum ctp_version { CTP_6_3_15, CTP_6_6_9, CTP_6_7_2, CTP_6_7_8, CTP_6_7_11, CTP_VERSIONS };

/* "6.3.15" */
const char *ctp_version_name(enum ctp_version version);
/* Reads "6.7.2", or what GetApiVersion gives: "v6.7.2_20230913 10:48:10.4926". -1 if its layout is none of ours. */
int ctp_version_find(const char *text);

#define RECORD(name, Name, ...) struct ctp_##name {
#define FIELD(record, name, type, ...) type name;
#define TEXT(record, name, size, ...) char name[size];
#define END                                                                                                            \
    }                                                                                                                  \
    ;
#include "ctp/table/records.inc"

/* CTP_OrderField, CTP_TradeField and so on. */
#define RECORD(name, Name, ...) CTP_##Name##Field,
enum ctp_record {
#include "ctp/table/records.inc"
    CTP_RECORDS
};

/* CTP_order_LimitPrice and so on. */
#define FIELD(record, name, ...) CTP_##record##_##name,
#define TEXT FIELD
enum ctp_field {
#include "ctp/table/records.inc"
    CTP_FIELDS
};

/* CTP_ReqOrderInsert, CTP_OnRtnOrder, and for market data CTP_MD_Init, CTP_MD_OnRtnDepthMarketData and so on. */
#define SLOT(name, ...) CTP_##name,
enum ctp_slot {
#include "ctp/table/slots.inc"
    CTP_SLOTS
};
#undef SLOT

/* Each is -1 where the version has no such thing. */
extern const int16_t ctp_sizes[CTP_RECORDS][CTP_VERSIONS];
extern const int16_t ctp_offsets[CTP_FIELDS][CTP_VERSIONS];
extern const int16_t ctp_slots[CTP_SLOTS][CTP_VERSIONS];

enum { CTP_RECORD_MAX = 1024, CTP_SLOTS_MAX = 192 };

/* Room for any record of any version. */
struct ctp_packed {
    _Alignas(8) char bytes[CTP_RECORD_MAX];
};

/* Writes the record's whole size, with zeros in the fields that we do not use, and returns `packed`. */
void *ctp_pack(enum ctp_version version, enum ctp_record record, const void *plain, void *packed);
/* Every text comes out ended and padded with zeros. A null `packed`, or a field that the version lacks, gives zeros. */
void ctp_unpack(enum ctp_version version, enum ctp_record record, const void *packed, void *plain);

typedef void (*ctp_function)(void);
typedef int (*ctp_request_function)(void *api, void *record, int request_id);
typedef void (*ctp_response_function)(void *spi, void *record, void *error, int request_id, bool is_last);
typedef void (*ctp_return_function)(void *spi, void *record);
typedef void (*ctp_error_return_function)(void *spi, void *record, void *error);

/* The object's function for a slot that its version has. Cast it to its true type. */
static inline ctp_function ctp_method(const void *object, enum ctp_version version, enum ctp_slot slot)
{
    return (*(const ctp_function *const *)object)[ctp_slots[slot][version]];
}

/* Puts a function in an array of CTP_SLOTS_MAX, unless the version lacks the slot. */
static inline void ctp_bind(ctp_function *functions, enum ctp_version version, enum ctp_slot slot,
                            ctp_function function)
{
    if (ctp_slots[slot][version] >= 0)
        functions[ctp_slots[slot][version]] = function;
}

/* The exported names. From 6.7.11 on, each factory takes one more bool, "is production", and its name one more b. */
#define CTP_TRADER_FACTORY "_ZN19CThostFtdcTraderApi19CreateFtdcTraderApiEPKc"
#define CTP_TRADER_VERSION "_ZN19CThostFtdcTraderApi13GetApiVersionEv"
#define CTP_MD_FACTORY "_ZN15CThostFtdcMdApi15CreateFtdcMdApiEPKcbb"
#define CTP_MD_VERSION "_ZN15CThostFtdcMdApi13GetApiVersionEv"
