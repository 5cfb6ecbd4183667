/* Converts prices, dates and text to and from CTP's forms. */
#include "ctp/table/words.h"

#include <errno.h>
#include <float.h>
#include <iconv.h>
#include <string.h>
#include <time.h>

enum { BEIJING_S = 8 * 3600 };

double ctp_price_of(int64_t price)
{
    return price == TW_NO_PRICE ? DBL_MAX : (double)price / TW_PRICE_SCALE;
}

int64_t ctp_price_read(double price)
{
    if (!(price > -1e12 && price < 1e12))
        return TW_NO_PRICE;
    return (int64_t)(price * TW_PRICE_SCALE + (price < 0 ? -0.5 : 0.5));
}

static void write_digits(char *text, int count, unsigned number)
{
    for (; count > 0; number /= 10)
        text[--count] = (char)('0' + number % 10);
}

void ctp_day_write(uint32_t day, char text[9])
{
    memset(text, 0, 9);
    write_digits(text, day ? 8 : 0, day);
}

uint32_t ctp_day_read(const char *text)
{
    uint32_t day = 0;
    if (strspn(text, "0123456789") != 8 || text[8])
        return 0;
    for (; *text; text++)
        day = day * 10 + (uint32_t)(*text - '0');
    return day;
}

void ctp_time_write(int64_t time_ns, char date[9], char time[9])
{
    time_t seconds = time_ns / 1000000000 + BEIJING_S;
    struct tm parts;
    gmtime_r(&seconds, &parts);
    ctp_day_write((uint32_t)((parts.tm_year + 1900) * 10000 + (parts.tm_mon + 1) * 100 + parts.tm_mday), date);
    memcpy(time, "00:00:00", 9);
    write_digits(time, 2, (unsigned)parts.tm_hour);
    write_digits(time + 3, 2, (unsigned)parts.tm_min);
    write_digits(time + 6, 2, (unsigned)parts.tm_sec);
}

static size_t convert(const char *to, const char *from, const char *text, char *out, size_t size)
{
    iconv_t converter = iconv_open(to, from);
    bool is_open = converter != (iconv_t)-1;
    char *in = (char *)text, *end = out;
    size_t left = strlen(text), room = size - 1;
    while (left > 0 && room > 0) {
        if (is_open && (iconv(converter, &in, &left, &end, &room) != (size_t)-1 || errno != EILSEQ || room == 0))
            break;
        *end++ = (char)((unsigned char)*in < 0x80 ? *in : '?');
        in++, left--, room--;
    }
    if (is_open)
        iconv_close(converter);
    *end = '\0';
    return (size_t)(end - out);
}

size_t ctp_text_to_gbk(const char *utf8, char *out, size_t size)
{
    return convert("GBK", "UTF-8", utf8, out, size);
}

size_t ctp_text_from_gbk(const char *gbk, char *out, size_t size)
{
    return convert("UTF-8", "GB18030", gbk, out, size);
}

void ctp_put(char *field, size_t size, const char *text)
{
    for (; size > 1 && *text; size--)
        *field++ = *text++;
    *field = '\0';
}

uint64_t ctp_ref_read(const char *text)
{
    uint64_t ref = 0;
    text += strspn(text, " ");
    for (size_t i = 0; *text >= '0' && *text <= '9' && i < CTP_REF_SIZE - 1; i++)
        ref = ref * 10 + (uint64_t)(*text++ - '0');
    return text[strspn(text, " ")] ? 0 : ref;
}

void ctp_id_trim(char out[CTP_ID_SIZE], const char *id)
{
    ctp_put(out, CTP_ID_SIZE, id + strspn(id, " "));
    for (size_t length = strlen(out); length > 0 && out[length - 1] == ' ';)
        out[--length] = '\0';
}

const char *ctp_error_words(enum ctp_error id)
{
    static const char *const words[] = {
        [0] = "正确",
        [CTP_ERROR_LOGIN] = "登录被拒绝",
        [CTP_ERROR_LOGGED_IN] = "已经登录",
        [CTP_ERROR_NOT_LOGGED_IN] = "还没有登录",
        [CTP_ERROR_FIELD] = "字段有误",
        [CTP_ERROR_INSTRUMENT] = "找不到合约",
        [CTP_ERROR_NOT_TRADING] = "不能交易",
        [CTP_ERROR_REPEATED_REF] = "报单引用重复",
        [CTP_ERROR_ACTION_FIELD] = "只支持撤单",
        [CTP_ERROR_NO_ORDER] = "找不到报单",
        [CTP_ERROR_ORDER_ENDED] = "报单不能再撤",
        [CTP_ERROR_UNSUPPORTED] = "不支持的功能",
        [CTP_ERROR_NO_RIGHT] = "风控拒绝",
        [CTP_ERROR_CLOSE_ONLY] = "只能平仓",
        [CTP_ERROR_POSITION] = "仓位不足",
        [CTP_ERROR_FUNDS] = "资金不足",
        [CTP_ERROR_TODAY_POSITION] = "今仓不足",
        [CTP_ERROR_YESTERDAY_POSITION] = "昨仓不足",
        [CTP_ERROR_SESSIONS] = "会话过多",
        [CTP_ERROR_RETRY] = "请稍后重试",
        [CTP_ERROR_EXCHANGE] = "交易所",
        [CTP_ERROR_TOO_FREQUENT] = "频率超限",
    };
    return (size_t)id < sizeof words / sizeof *words && words[id] ? words[id] : "错误";
}
