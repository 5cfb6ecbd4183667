#include "trade/market/products.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "trade/market/calendar.h"
#include "trade/market/instruments.h"

enum { NO_NIGHT = 0, TO_2300 = 120, TO_0100 = 240, TO_0230 = 330 };

static const struct {
    const char *name, *aliases;
    bool upper_case;
    uint16_t usual_night; /* for a product that is listed later than this table */
} exchanges[EXCHANGE_COUNT] = {
    [EXCHANGE_SHFE] = {"SHFE", "SHF XSGE 上期所 上海期货交易所", false, TO_2300},
    [EXCHANGE_INE] = {"INE", "XINE 能源中心 上期能源 上海国际能源交易中心", false, TO_2300},
    [EXCHANGE_DCE] = {"DCE", "XDCE 大商所 大连商品交易所", false, TO_2300},
    [EXCHANGE_CZCE] = {"CZCE", "ZCE CZC XZCE 郑商所 郑州商品交易所", true, TO_2300},
    [EXCHANGE_CFFEX] = {"CFFEX", "CFE CFX CCFX 中金所 中国金融期货交易所", true, NO_NIGHT},
    [EXCHANGE_GFEX] = {"GFEX", "GFE 广期所 广州期货交易所", false, NO_NIGHT},
};

static const struct {
    exchange_id exchange;
    uint16_t night_end_minute;
    day_hours_id day_hours;
    const char *names;
} products[] = {
    {EXCHANGE_SHFE, TO_0230, DAY_HOURS_COMMODITY, "au ag"},
    {EXCHANGE_SHFE, TO_0100, DAY_HOURS_COMMODITY, "cu al zn pb ni sn ss ao ad"},
    {EXCHANGE_SHFE, TO_2300, DAY_HOURS_COMMODITY, "rb hc bu ru fu sp br op"},
    {EXCHANGE_SHFE, NO_NIGHT, DAY_HOURS_COMMODITY, "wr"},
    {EXCHANGE_INE, TO_0230, DAY_HOURS_COMMODITY, "sc"},
    {EXCHANGE_INE, TO_0100, DAY_HOURS_COMMODITY, "bc"},
    {EXCHANGE_INE, TO_2300, DAY_HOURS_COMMODITY, "nr lu"},
    {EXCHANGE_INE, NO_NIGHT, DAY_HOURS_COMMODITY, "ec"},
    {EXCHANGE_DCE, TO_2300, DAY_HOURS_COMMODITY, "a b m y p c cs rr j jm i l v pp eg eb pg bz"},
    {EXCHANGE_DCE, NO_NIGHT, DAY_HOURS_COMMODITY, "jd lh fb bb lg"},
    {EXCHANGE_CZCE, TO_2300, DAY_HOURS_COMMODITY, "SR CF CY TA MA FG RM OI ZC SA PF PX SH PR PL"},
    {EXCHANGE_CZCE, NO_NIGHT, DAY_HOURS_COMMODITY, "AP CJ UR SF SM PK WH PM RI LR JR RS"},
    {EXCHANGE_CFFEX, NO_NIGHT, DAY_HOURS_INDEX, "IF IH IC IM"},
    {EXCHANGE_CFFEX, NO_NIGHT, DAY_HOURS_BOND, "TS TF T TL"},
    {EXCHANGE_GFEX, NO_NIGHT, DAY_HOURS_COMMODITY, "si lc ps pt pd"},
};

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (size_t size; *list; list += size + (list[size] == ' ')) {
        size = strcspn(list, " ");
        if (size == length && strncasecmp(list, word, length) == 0)
            return true;
    }
    return false;
}

static int exchange_named(const char *text, size_t length)
{
    for (int i = 0; i < EXCHANGE_COUNT; i++)
        if (is_listed(exchanges[i].name, text, length) || is_listed(exchanges[i].aliases, text, length))
            return i;
    return -1;
}

const char *exchange_name(exchange_id exchange)
{
    return exchange < EXCHANGE_COUNT ? exchanges[exchange].name : "?";
}

int exchange_parse(const char *text)
{
    int exchange = exchange_named(text, strlen(text));
    return exchange >= 0 ? exchange : error_set(-EINVAL, "'%.40s' is not SHFE, INE, DCE, CZCE, CFFEX or GFEX", text);
}

/* Copies the symbol without an exchange's name before or after it. */
static int copy_symbol(const char *text, int *exchange, char symbol[TW_SYMBOL_SIZE])
{
    const char *start = text, *dot = strchr(text, '.');
    size_t length = strlen(text);
    int before = dot ? exchange_named(text, (size_t)(dot - text)) : -1;
    int after = dot ? exchange_named(dot + 1, strlen(dot + 1)) : -1;
    if (before >= 0)
        length = strlen(start = dot + 1);
    else if (after >= 0)
        length = (size_t)(dot - text);
    if (*exchange < 0)
        *exchange = MAX(before, after);

    bool plain = length > 0 && length < TW_SYMBOL_SIZE && isalnum((unsigned char)start[0]);
    for (size_t i = 0; plain && i < length; i++)
        plain = isalnum((unsigned char)start[i]) || strchr("-_.& ", start[i]);
    if (!plain)
        return error_set(-EINVAL, "'%.40s' is not a symbol of 1 to %d letters and digits, such as ru1901", text,
                         TW_SYMBOL_SIZE - 1);
    memcpy(symbol, start, length);
    return 0;
}

static bool apply_product(instrument *contract, size_t letters)
{
    for (size_t i = 0; i < COUNT_OF(products); i++) {
        if ((contract->exchange == EXCHANGE_COUNT || contract->exchange == products[i].exchange) &&
            is_listed(products[i].names, contract->symbol, letters)) {
            contract->exchange = (uint8_t)products[i].exchange;
            contract->night_end_minute = products[i].night_end_minute;
            contract->day_hours = (uint16_t)products[i].day_hours;
            return true;
        }
    }
    if (contract->exchange != EXCHANGE_COUNT)
        contract->night_end_minute = exchanges[contract->exchange].usual_night;
    contract->day_hours = contract->exchange == EXCHANGE_CFFEX ? DAY_HOURS_INDEX : DAY_HOURS_COMMODITY;
    return false;
}

int product_describe(const char *symbol, int exchange, instrument *out)
{
    *out = (instrument){0};
    TRY(copy_symbol(symbol, &exchange, out->symbol));
    out->exchange = (uint8_t)(exchange < 0 ? EXCHANGE_COUNT : exchange);
    size_t letters = 0;
    while (isalpha((unsigned char)out->symbol[letters]))
        letters++;
    bool known = apply_product(out, letters);
    for (size_t i = 0; known && i < letters; i++)
        out->symbol[i] =
            (char)(exchanges[out->exchange].upper_case ? toupper(out->symbol[i]) : tolower(out->symbol[i]));
    memcpy(out->product, out->symbol, MIN(letters, sizeof out->product - 1));
    out->close_today_first = out->exchange == EXCHANGE_CFFEX;
    return known;
}
