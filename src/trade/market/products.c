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

static size_t letters_at(const char *text)
{
    size_t count = 0;
    while (isalpha((unsigned char)text[count]))
        count++;
    return count;
}

static size_t digits_at(const char *text)
{
    return strspn(text, "0123456789");
}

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
    size_t letters = letters_at(out->symbol);
    bool known = apply_product(out, letters);
    for (size_t i = 0; known && i < letters; i++)
        out->symbol[i] =
            (char)(exchanges[out->exchange].upper_case ? toupper(out->symbol[i]) : tolower(out->symbol[i]));
    memcpy(out->product, out->symbol, MIN(letters, sizeof out->product - 1));
    out->close_today_first = out->exchange == EXCHANGE_CFFEX;
    return known;
}

/* Vendors number an index or a continuous series 8888 or 9999, which is no month. */
static bool is_year_and_month(const char *text)
{
    int month = digits_at(text) == 4 ? (text[2] - '0') * 10 + text[3] - '0' : 0;
    return month >= 1 && month <= 12;
}

void product_shorten(instrument *contract)
{
    char *digits = contract->symbol + letters_at(contract->symbol);
    if (contract->exchange == EXCHANGE_CZCE && is_year_and_month(digits))
        memmove(digits, digits + 1, strlen(digits));
}

bool symbol_is_same(const char *a, const char *b)
{
    size_t letters = letters_at(a);
    if (letters != letters_at(b) || strncasecmp(a, b, letters) != 0)
        return false;
    const char *longer = strlen(a) > strlen(b) ? a : b, *shorter = longer == a ? b : a;
    if (strcasecmp(a, b) == 0)
        return true;
    instrument contract;
    return is_year_and_month(longer + letters) && strcasecmp(longer + letters + 1, shorter + letters) == 0 &&
           product_describe(longer, -1, &contract) >= 0 &&
           (contract.exchange == EXCHANGE_CZCE || contract.exchange == EXCHANGE_COUNT);
}

/* SHFE, INE and CZCE join the parts. DCE, GFEX and CFFEX put '-' between them. MS marks a serial month. */
size_t symbol_option_length(const char *text)
{
    const char *at = text + letters_at(text);
    if (at == text || digits_at(at) < 3 || digits_at(at) > 4)
        return 0;
    at += digits_at(at);
    at += *at && strchr("-_ ", *at);
    if (strncasecmp(at, "MS", 2) == 0)
        at += 2 + (at[2] && strchr("-_ ", at[2]));
    if (!*at || !strchr("CPcp", *at++))
        return 0;
    at += *at && strchr("-_ ", *at);
    return digits_at(at) ? (size_t)(at - text) + digits_at(at) : 0;
}

bool symbol_is_future(const char *symbol)
{
    const char *dot = strchr(symbol, '.');
    if (dot && exchange_named(symbol, (size_t)(dot - symbol)) >= 0)
        symbol = dot + 1;
    const char *month = symbol + letters_at(symbol), *rest = month + digits_at(month);
    const char *join = strchr(symbol, '&');
    bool is_spread = join && join > symbol && isdigit((unsigned char)join[-1]);
    return !symbol_option_length(symbol) && !is_spread &&
           (rest == month || !is_listed("tas efp", rest, letters_at(rest)));
}

bool product_code_of(const char *name, char code[8])
{
    static const char names[] =
        " 铜=cu 铝=al 锌=zn 铅=pb 镍=ni 锡=sn 氧化铝=ao 铸造铝合金=ad 黄金=au 白银=ag 螺纹钢=rb 线材=wr 热轧卷板=hc"
        " 不锈钢=ss 燃料油=fu 石油沥青=bu 天然橡胶=ru 丁二烯橡胶=br 合成橡胶=br 纸浆=sp 胶版印刷纸=op 原油=sc"
        " 低硫燃料油=lu 20号胶=nr 铜(BC)=bc 国际铜=bc SCFIS欧线=ec 集运指数(欧线)=ec 豆一=a 豆二=b 豆粕=m 豆油=y"
        " 棕榈油=p 玉米=c 玉米淀粉=cs 粳米=rr 鸡蛋=jd 生猪=lh 纤维板=fb 胶合板=bb 原木=lg 焦炭=j 焦煤=jm 铁矿石=i"
        " 聚乙烯=l 聚氯乙烯=v 聚丙烯=pp 乙二醇=eg 苯乙烯=eb 液化石油气=pg 纯苯=bz 工业硅=si 碳酸锂=lc 多晶硅=ps"
        " 铂=pt 钯=pd";
    char wanted[64];
    snprintf(wanted, sizeof wanted, " %s=", name);
    const char *found = strstr(names, wanted);
    if (found)
        snprintf(code, 8, "%.*s", (int)letters_at(found + strlen(wanted)), found + strlen(wanted));
    return found != NULL;
}
