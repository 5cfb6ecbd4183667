#include "trade/state/partition/findings_text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/text/json.h"
#include "trade/market/instruments.h"

static const char *outcome_name(uint32_t outcome)
{
    static const char *const names[] = {"none", "working", "blocked", "complete", "accepted"};
    return outcome < COUNT_OF(names) ? names[outcome] : "unknown";
}

__attribute__((format(printf, 2, 3))) static void append(char text[RECOVERY_TEXT_SIZE], const char *format, ...)
{
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, RECOVERY_TEXT_SIZE - length, format, arguments);
    va_end(arguments);
}

static void explain_exchanges(char text[RECOVERY_TEXT_SIZE], uint32_t exchanges, const char *awaited)
{
    const char *before = "; waiting for ";
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        if (exchanges >> i & 1) {
            append(text, "%s%s", before, exchange_name(i));
            before = ", ";
        }
    if (exchanges)
        append(text, " to %s", awaited);
}

char *recovery_explain(const recovery_findings *findings, char text[RECOVERY_TEXT_SIZE])
{
    snprintf(text, RECOVERY_TEXT_SIZE,
             "the recovery from record %" PRIu64 " is %s: %" PRIu64 " orders adopted, %" PRIu64 " fills of %" PRIu64
             " lots booked, %" PRIu64 " unsent orders released",
             findings->kept_records, outcome_name(findings->outcome), findings->adopted, findings->fills,
             findings->lots, findings->released);
    if (findings->unbooked)
        append(text, "; %" PRIu64 " reports could not be booked", findings->unbooked);
    if (findings->unconfirmed)
        append(text, "; %" PRIu64 " working orders are unconfirmed", findings->unconfirmed);
    explain_exchanges(text, findings->down, "log on and resend");
    explain_exchanges(text, findings->inquiring, "confirm the working orders");
    return text;
}

json_t *recovery_json(const recovery_findings *findings)
{
    if (findings->outcome == RECOVERY_NONE)
        return json_null();
    json_t *awaited = json_array();
    for (unsigned i = 0; i < EXCHANGE_COUNT; i++)
        if ((findings->down | findings->inquiring) >> i & 1)
            json_array_append_new(awaited, json_string(exchange_name(i)));
    return json_pack("{ss sI sI sI sI sI sI sI sI so}", "state", outcome_name(findings->outcome), "epoch",
                     (json_int_t)findings->epoch, "kept_records", (json_int_t)findings->kept_records, "adopted",
                     (json_int_t)findings->adopted, "fills", (json_int_t)findings->fills, "lots",
                     (json_int_t)findings->lots, "released", (json_int_t)findings->released, "unbooked",
                     (json_int_t)findings->unbooked, "unconfirmed", (json_int_t)findings->unconfirmed, "waiting_for",
                     awaited);
}
