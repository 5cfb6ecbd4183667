/* The values that CTP's fields take: codes, error ids, prices, dates and GBK text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tickwire/trader.h"

enum { CTP_REF_SIZE = 13, CTP_ID_SIZE = 21 };

enum { CTP_BUY = '0', CTP_SELL = '1' };
enum { CTP_OPEN = '0', CTP_CLOSE = '1', CTP_FORCE_CLOSE = '2', CTP_CLOSE_TODAY = '3', CTP_CLOSE_YESTERDAY = '4' };
enum { CTP_SPECULATION = '1', CTP_ARBITRAGE = '2', CTP_HEDGE = '3' };
/* OrderPriceType, TimeCondition, VolumeCondition, ContingentCondition, ForceCloseReason and ActionFlag. */
enum { CTP_ANY_PRICE = '1', CTP_LIMIT_PRICE = '2', CTP_BEST_PRICE = '3', CTP_FIVE_LEVEL_PRICE = 'G' };
enum { CTP_IMMEDIATE_OR_CANCEL = '1', CTP_GOOD_FOR_DAY = '3' };
enum { CTP_ANY_VOLUME = '1', CTP_MIN_VOLUME = '2', CTP_WHOLE_VOLUME = '3' };
enum { CTP_IMMEDIATELY = '1', CTP_NOT_FORCED = '0', CTP_DELETE = '0' };

enum ctp_status {
    CTP_ALL_TRADED = '0',
    CTP_PART_TRADED_QUEUEING = '1',
    CTP_PART_TRADED_NOT_QUEUEING = '2',
    CTP_QUEUEING = '3',
    CTP_NOT_QUEUEING = '4',
    CTP_CANCELED = '5',
    CTP_UNKNOWN = 'a',
};

enum ctp_submit_status {
    CTP_INSERT_SUBMITTED = '0',
    CTP_CANCEL_SUBMITTED = '1',
    CTP_ACCEPTED = '3',
    CTP_INSERT_REJECTED = '4',
    CTP_CANCEL_REJECTED = '5',
};

/* PosiDirection, PositionDate, PositionDateType, ProductClass and InstrumentStatus. */
enum { CTP_LONG = '2', CTP_SHORT = '3' };
enum { CTP_TODAY = '1', CTP_HISTORY = '2' };
enum { CTP_USES_HISTORY = '1', CTP_NO_HISTORY = '2' };
enum { CTP_FUTURES = '1' };
enum { CTP_NO_TRADING = '1', CTP_CONTINUOUS = '2', CTP_AUCTION = '3', CTP_CLOSED = '6' };
/* InstLifePhase, PositionType, InvestorRange and OrderActionStatus. */
enum { CTP_LISTED = '1', CTP_EXPIRED = '3', CTP_BOTH_SIDES = '2', CTP_ONE_INVESTOR = '3', CTP_ACTION_REJECTED = 'c' };

enum ctp_resume { CTP_RESTART, CTP_RESUME, CTP_QUICK, CTP_NO_REPORTS };
/* What a request returns, and a reason of OnFrontDisconnected. */
enum { CTP_NO_LINK = -1, CTP_TOO_MANY_OUTSTANDING = -2, CTP_TOO_FAST = -3, CTP_READ_FAILED = 0x1001 };

enum ctp_error {
    CTP_ERROR_LOGIN = 3,
    CTP_ERROR_LOGGED_IN = 5,
    CTP_ERROR_NOT_LOGGED_IN = 6,
    CTP_ERROR_NOT_READY = 7,
    CTP_ERROR_FIELD = 15,
    CTP_ERROR_INSTRUMENT = 16,
    CTP_ERROR_NOT_TRADING = 17,
    CTP_ERROR_REPEATED_REF = 22,
    CTP_ERROR_ACTION_FIELD = 23,
    CTP_ERROR_NO_ORDER = 25,
    CTP_ERROR_ORDER_ENDED = 26,
    CTP_ERROR_UNSUPPORTED = 27,
    CTP_ERROR_NO_RIGHT = 28,
    CTP_ERROR_CLOSE_ONLY = 29,
    CTP_ERROR_POSITION = 30,
    CTP_ERROR_FUNDS = 31,
    CTP_ERROR_UNCONFIRMED = 42,
    CTP_ERROR_TODAY_POSITION = 50,
    CTP_ERROR_YESTERDAY_POSITION = 51,
    CTP_ERROR_SESSIONS = 60,
    CTP_ERROR_AUTHENTICATION = 63,
    CTP_ERROR_RETRY = 90,
    CTP_ERROR_EXCHANGE = 91,
    CTP_ERROR_TOO_FREQUENT = 116,
};

/* A few words of Chinese, in UTF-8. 0 is success. */
const char *ctp_error_words(enum ctp_error id);

/* To tw_side, tw_offset and tw_order_flags. A forced close is a close. */
static inline uint8_t ctp_side_read(char direction)
{
    return direction == CTP_BUY ? TW_BUY : TW_SELL;
}

static inline uint8_t ctp_offset_read(char flag)
{
    return flag == CTP_OPEN              ? TW_OPEN
           : flag == CTP_CLOSE_TODAY     ? TW_CLOSE_TODAY
           : flag == CTP_CLOSE_YESTERDAY ? TW_CLOSE_YESTERDAY
                                         : TW_CLOSE;
}

static inline uint8_t ctp_flags_read(char time_condition, char volume_condition, char hedge)
{
    unsigned flags = time_condition != CTP_IMMEDIATE_OR_CANCEL ? 0
                     : volume_condition == CTP_WHOLE_VOLUME    ? TW_FOK
                                                               : TW_FAK;
    return (uint8_t)(flags | (hedge == CTP_HEDGE ? TW_HEDGE : hedge == CTP_ARBITRAGE ? TW_ARBITRAGE : 0));
}

/* And back. */
static inline char ctp_direction_of(unsigned side)
{
    return side == TW_BUY ? CTP_BUY : CTP_SELL;
}

static inline char ctp_offset_of(unsigned offset)
{
    static const char codes[] = {CTP_OPEN, CTP_CLOSE, CTP_CLOSE_TODAY, CTP_CLOSE_YESTERDAY};
    return codes[(offset - TW_OPEN) % sizeof codes];
}

static inline char ctp_hedge_of(unsigned flags)
{
    return (char)(flags & TW_HEDGE ? CTP_HEDGE : flags & TW_ARBITRAGE ? CTP_ARBITRAGE : CTP_SPECULATION);
}

static inline char ctp_time_condition_of(unsigned flags)
{
    return flags & (TW_FAK | TW_FOK) ? CTP_IMMEDIATE_OR_CANCEL : CTP_GOOD_FOR_DAY;
}

static inline char ctp_volume_condition_of(unsigned flags)
{
    return flags & TW_FOK ? CTP_WHOLE_VOLUME : CTP_ANY_VOLUME;
}

/* Copies what fits into a record's text field. */
#define CTP_PUT(field, text) ctp_put(field, sizeof(field), text)
void ctp_put(char *field, size_t size, const char *text);
/* An OrderRef, which may be padded with spaces. 0 for what is no number. */
uint64_t ctp_ref_read(const char *text);
/* Without the spaces that CTP pads an id with. */
void ctp_id_trim(char out[CTP_ID_SIZE], const char *id);

/* TW_NO_PRICE is DBL_MAX. The other way, so is all that is not a number or is too large for a price. */
double ctp_price_of(int64_t price);
int64_t ctp_price_read(double price);

/* "20190102", or nothing for 0. Reading gives 0 for anything else. */
void ctp_day_write(uint32_t day, char text[9]);
uint32_t ctp_day_read(const char *text);
/* The date and "21:00:01" in Beijing. */
void ctp_time_write(int64_t time_ns, char date[9], char time[9]);

/* Each ends `out` with a zero, cuts between characters, puts ? for what it cannot convert, and returns the length. */
size_t ctp_text_to_gbk(const char *utf8, char *out, size_t size);
size_t ctp_text_from_gbk(const char *gbk, char *out, size_t size);
