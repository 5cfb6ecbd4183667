/* Risk, limits and obstacles as an operator reads them. */
#include <stdio.h>

#include "base/number.h"
#include "trade/state/counter/exposure.h"

enum { CLAUSE_SIZE = 256 };

const char *risk_level_name(unsigned level)
{
    static const char *const names[RISK_LEVELS] = {"ok", "warning", "margin_call", "deficit"};
    return level < RISK_LEVELS ? names[level] : "unknown";
}

static const struct {
    const char *name, *sentence;
} obstacles[OBSTACLE_KINDS] = {
    {"unknown", "it cannot be closed"},
    [OBSTACLE_SHUT] = {"shut", "its market is shut"},
    [OBSTACLE_NOT_TRADING] = {"not_trading", "it is suspended, delisted or past its last trading day"},
    [OBSTACLE_NO_SESSION] = {"no_session", "its exchange is not logged on"},
    [OBSTACLE_NO_PRICE] = {"no_price", "it has no price to close at"},
    [OBSTACLE_SELF_TRADE] = {"self_trade", "a close would meet a working order of the same owner: cancel that first"},
    [OBSTACLE_FROZEN] = {"frozen", "lots are frozen by an order that the exchange has not cancelled"},
};

const char *obstacle_name(unsigned kind)
{
    return obstacles[kind < OBSTACLE_KINDS ? kind : 0].name;
}

const char *obstacle_explain(unsigned kind)
{
    return obstacles[kind < OBSTACLE_KINDS ? kind : 0].sentence;
}

const char *limit_use_name(const limit_use *use)
{
    return use->limit == USE_FREE_MESSAGES ? "free_messages" : limit_name(use->limit);
}

char *risk_ratio_text(int64_t ratio, char *text, size_t size)
{
    char number[DECIMAL_TEXT_MAX];
    if (ratio == RISK_RATIO_NONE)
        snprintf(text, size, "no equity");
    else
        snprintf(text, size, "%s%%", decimal_format(number, ratio, RISK_RATIO_DECIMALS, RISK_RATIO_DECIMALS));
    return text;
}

static const char *money_text(char text[DECIMAL_TEXT_MAX], int64_t fen)
{
    return decimal_format(text, fen, MONEY_DECIMALS, MONEY_DECIMALS);
}

char *account_risk_explain(const account_risk *account, char *text, size_t size)
{
    char ratio[DECIMAL_TEXT_MAX + 1], equity[DECIMAL_TEXT_MAX], margin[DECIMAL_TEXT_MAX], available[DECIMAL_TEXT_MAX];
    snprintf(text, size, "%.15s has %s%s: equity %s, margin %s, available %s", account->id,
             account->ratio == RISK_RATIO_NONE ? "" : "a risk ratio of ",
             account->balance < 0 ? "a deficit" : risk_ratio_text(account->ratio, ratio, sizeof ratio),
             money_text(equity, account->balance), money_text(margin, account->margin),
             money_text(available, account->available));
    return text;
}

char *limit_use_explain(const char *id, const limit_use *use, char *text, size_t size)
{
    if (use->limit == USE_FREE_MESSAGES)
        snprintf(text, size, "%.15s has sent %lld messages in %.15s, and %lld are free of the fee", id,
                 (long long)use->used, use->symbol, (long long)use->allowed);
    else
        snprintf(text, size, "%s%.15s has used %lld of its %s of %lld%s%.15s",
                 use->of_group ? "the owner group of " : "", id, (long long)use->used, limit_use_name(use),
                 (long long)use->allowed, use->symbol[0] ? " in " : "", use->symbol);
    return text;
}

char *risk_summary_explain_calls(const risk_summary *self, char *text, size_t size)
{
    uint32_t deficits = self->accounts[RISK_DEFICIT], count = deficits + self->accounts[RISK_MARGIN_CALL];
    char worst[CLAUSE_SIZE];
    text[0] = '\0';
    if (count)
        snprintf(text, size,
                 "margin call: %s (accounts called: %u, with a deficit: %u): take a deposit, or run 'tickwire admin "
                 "liquidate'",
                 account_risk_explain(&self->worst[deficits ? RISK_DEFICIT : RISK_MARGIN_CALL], worst, sizeof worst),
                 count, deficits);
    return text;
}

char *risk_summary_explain_warnings(const risk_summary *self, char *text, size_t size)
{
    char worst[CLAUSE_SIZE];
    text[0] = '\0';
    if (self->accounts[RISK_WARNING])
        snprintf(text, size, "margin warning: %s (accounts warned: %u)",
                 account_risk_explain(&self->worst[RISK_WARNING], worst, sizeof worst), self->accounts[RISK_WARNING]);
    return text;
}

char *risk_summary_explain_limits(const risk_summary *self, char *text, size_t size)
{
    char nearest[CLAUSE_SIZE];
    text[0] = '\0';
    if (self->near_limits)
        snprintf(text, size, "limit warning: %s (accounts near a limit: %u)",
                 limit_use_explain(self->nearest_id, &self->nearest, nearest, sizeof nearest), self->near_limits);
    return text;
}
