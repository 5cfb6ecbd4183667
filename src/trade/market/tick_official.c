/* The exchange states a day's settlement price in that day's last rows, and again in every row of the next day. */
#include "trade/market/tick_stream.h"

/* Before the close, a vendor's column may hold a running estimate. */
enum { TRUST_BEFORE_CLOSE = 1, TRUST_NEXT_DAY, TRUST_AFTER_CLOSE };

static void offer(tick_symbol *symbol, stated_price offered)
{
    stated_price *slot = symbol->stated;
    for (stated_price *each = slot; each < symbol->stated + COUNT_OF(symbol->stated); each++)
        if (slot->trading_day != offered.trading_day &&
            (each->trading_day == offered.trading_day || each->trading_day < slot->trading_day))
            slot = each;
    if (slot->trading_day != offered.trading_day || slot->trust <= offered.trust)
        *slot = offered;
}

int64_t tick_official_price(const tick_symbol *symbol, uint32_t day)
{
    for (const stated_price *each = symbol->stated; each < symbol->stated + COUNT_OF(symbol->stated); each++)
        if (each->trading_day == day && each->trust)
            return each->price;
    return TW_NO_PRICE;
}

static bool states_previous(const tick_row *row)
{
    return !(row->tick.flags & TW_TICK_STALE) && row->tick.pre_settle > 0;
}

void tick_official_take(const holiday_list *holidays, const tick_row *row)
{
    const tw_tick *tick = &row->tick;
    if (!states_previous(row) && tick->settle <= 0)
        return;
    uint32_t day_before = calendar_previous_trading_day(holidays, tick->trading_day);
    if (states_previous(row))
        offer(row->symbol, (stated_price){day_before, TRUST_NEXT_DAY, tick->pre_settle});
    /* The price comes after the bell, so its row is stale. One that comes before the day's ticks is yesterday's. */
    if (tick->settle <= 0 || tick->trading_day != row->symbol->trading_day)
        return;
    if (tick->time_ns >= calendar_moment(tick->trading_day, 15 * NS_PER_HOUR))
        offer(row->symbol, (stated_price){tick->trading_day, TRUST_AFTER_CLOSE, tick->settle});
    else if (!(tick->flags & TW_TICK_STALE) && tick->settle != tick_official_price(row->symbol, day_before))
        offer(row->symbol, (stated_price){tick->trading_day, TRUST_BEFORE_CLOSE, tick->settle});
}

static void take_from_next_day(const tick_row *row, uint32_t day, uint32_t next_day)
{
    if (row->tick.trading_day == next_day && states_previous(row))
        offer(row->symbol, (stated_price){day, TRUST_NEXT_DAY, row->tick.pre_settle});
}

void tick_official_sweep(tick_stream *self, uint32_t day)
{
    uint32_t next_day = calendar_next_trading_day(self->file.options->holidays, day);
    const tick_row *row;
    for (size_t ahead = 0; self->file.has_pre_settle && (row = tick_stream_peek(self, ahead)); ahead++)
        take_from_next_day(row, day, next_day);
}

/* A contract with no night session has its first row hours into a file that holds many contracts. */
static bool may_hold_more(tick_stream *self, uint32_t next_day)
{
    const tick_row *last = self->file.has_pre_settle ? tick_stream_peek(self, LOOK_AHEAD_ROWS - 1) : NULL;
    if (!last || !self->file.can_reread || last->tick.trading_day > next_day || self->scouted_day > next_day)
        return false;
    for (size_t ahead = 0; ahead < LOOK_AHEAD_ROWS; ahead++)
        if (tick_stream_peek(self, ahead)->symbol != last->symbol)
            return true;
    return false;
}

void tick_official_scout(tick_stream *self, const tick_symbol *wanted, uint32_t day)
{
    const tick_file *file = &self->file;
    uint32_t next_day = calendar_next_trading_day(file->options->holidays, day);
    if (tick_official_price(wanted, day) != TW_NO_PRICE || !may_hold_more(self, next_day))
        return;
    /* An error stops the scout, and the real reading will meet it in its place. */
    if (!self->scout.path && tick_file_open(&self->scout, file->path, file->options, file->symbols) < 0)
        self->scouted_day = UINT32_MAX;
    while (self->scouted_day <= next_day && tick_official_price(wanted, day) == TW_NO_PRICE) {
        tick_row row;
        if (tick_file_next(&self->scout, &row) <= 0) {
            self->scouted_day = UINT32_MAX;
            return;
        }
        take_from_next_day(&row, day, next_day);
        /* What logging in delivers can bear the date of the night to come. */
        if (!(row.tick.flags & TW_TICK_STALE) && tick_is_daytime(row.tick.time_ns))
            self->scouted_day = row.tick.trading_day;
    }
}
