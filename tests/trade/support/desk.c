#include "desk.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

static void take_output(void *context, const venue_output *output)
{
    desk *self = context;
    if (self->mute)
        return;
    if (self->driver)
        driver_encode(self->driver, output);
    else
        self->on_output(self, output);
}

static void take_fill(desk *self, desk_order *order, const venue_report *report)
{
    for (unsigned i = 0; i < order->trade_count; i++)
        if (strcmp(order->trades[i], report->trade_id) == 0)
            return;
    if (report->lots <= 0 || report->lots > order->command.lots - order->filled_lots) {
        self->senseless++;
        return;
    }
    assert_true(order->trade_count < DESK_TRADES);
    memcpy(order->trades[order->trade_count++], report->trade_id, TW_TRADE_ID_SIZE);
    order->filled_lots += report->lots;
    order->value += report->lots * report->price;
}

static void take_report(void *context, const venue_execution *execution)
{
    desk *self = context;
    const venue_report *report = &execution->report;
    size_t told = strlen(self->story);
    assert_in_range(report->kind, VENUE_ACK, VENUE_EXPIRED);
    assert_int_equal(report->exchange, self->settings.exchange);
    if (told + 1 < sizeof self->story)
        memcpy(self->story + told, (char[]){" afcrne"[report->kind], 0}, 2);
    if (report->order_id == 0 || report->order_id >= self->next_id) {
        self->senseless++;
        return;
    }
    desk_order *order = &self->orders[report->order_id];
    order->acks += report->kind == VENUE_ACK;
    order->cancels += report->kind == VENUE_CANCELLED;
    order->rejects += report->kind == VENUE_REJECTED;
    order->cancel_rejects += report->kind == VENUE_CANCEL_REJECTED;
    order->expiries += report->kind == VENUE_EXPIRED;
    if (report->kind == VENUE_CANCELLED)
        order->cancelled_at_lots = report->lots;
    if (report->kind == VENUE_FILL)
        take_fill(self, order, report);
}

static void take_alarm(void *context, const char *sentence, bool is_doubt)
{
    (void)is_doubt;
    desk *self = context;
    self->alarms++;
    snprintf(self->alarm, sizeof self->alarm, "%s", sentence);
}

static venue_hooks hooks_of(desk *self)
{
    return (venue_hooks){self, take_output, take_report, take_alarm, NULL};
}

static void open_driver(desk *self, const driver_options *options)
{
    if (!options)
        return;
    driver_close(self->driver);
    assert_ok(driver_open(&self->settings, options, &self->driver));
    desk_cut(self);
}

void desk_open(desk *self, const venue_settings *settings, const driver_options *options)
{
    const int64_t start_ns = 1539306000 * NS_PER_S;
    *self = (desk){.settings = *settings, .next_id = 1, .now = {start_ns, start_ns}};
    self->orders = calloc(DESK_IDS, sizeof *self->orders);
    assert_non_null(self->orders);
    venue_hooks hooks = hooks_of(self);
    assert_ok(venue_open(settings, &hooks, &self->machine));
    open_driver(self, options);
}

void desk_close(desk *self)
{
    driver_close(self->driver);
    venue_close(self->machine);
    free(self->orders);
}

void desk_fail_over(desk *self, const driver_options *options)
{
    size_t size = venue_save_size(self->machine);
    char *before = malloc(2 * size), *after = before + size;
    assert_non_null(before);
    venue_save(self->machine, before);
    venue_close(self->machine);
    venue_hooks hooks = hooks_of(self);
    assert_ok(venue_load(before, size, &hooks, &self->machine));
    assert_int_equal(venue_save_size(self->machine), size);
    venue_save(self->machine, after);
    assert_memory_equal(before, after, size);
    free(before);
    open_driver(self, options);
}

static venue_clocks clocks_of(desk *self)
{
    if (self->driver)
        self->now.wall_ns = clock_wall_ns();
    return self->now;
}

static void submit(desk *self, const venue_command *command)
{
    assert_true(self->next_id < DESK_IDS);
    if (venue_submit(self->machine, command, clocks_of(self)))
        venue_advance(self->machine, self->now);
    if (self->driver)
        driver_flush(self->driver);
}

uint64_t desk_send(desk *self, const char *symbol, uint8_t side, int32_t lots, int64_t price, uint8_t flags)
{
    uint64_t id = self->next_id++;
    venue_command *command = &self->orders[id].command;
    *command = (venue_command){.order_id = id,
                               .request = id,
                               .time_ns = self->now.trading_ns,
                               .price = price * TW_PRICE_SCALE,
                               .lots = lots,
                               .kind = VENUE_NEW,
                               .exchange = self->settings.exchange,
                               .side = side,
                               .offset = (uint8_t)(TW_OPEN + id % 4),
                               .flags = flags};
    snprintf(command->symbol, sizeof command->symbol, "%s", symbol);
    snprintf(command->account, sizeof command->account, "desk%u-%u", self->settings.partition, self->settings.exchange);
    submit(self, command);
    return id;
}

void desk_cancel(desk *self, uint64_t order_id)
{
    venue_command command = self->orders[order_id].command;
    command.kind = VENUE_CANCEL;
    command.request = command.cancel_id = self->next_id++;
    command.time_ns = self->now.trading_ns;
    submit(self, &command);
}

void desk_poll(desk *self)
{
    driver_message message;
    for (driver_event event; (event = driver_poll(self->driver, &message)) != DRIVER_IDLE;) {
        if (event == DRIVER_DISCONNECTED) {
            desk_cut(self);
            return;
        }
        self->connected = true;
        if (event == DRIVER_CONNECTED)
            venue_connected(self->machine, clocks_of(self));
        else
            venue_receive(self->machine, message.data, message.size, clocks_of(self));
        driver_flush(self->driver);
    }
    venue_advance(self->machine, clocks_of(self));
    driver_rehearse(self->driver, &(venue_output){.stamp = {self->now.wall_ns, .type = FIX_NEW_ORDER}});
    driver_flush(self->driver);
}

void desk_cut(desk *self)
{
    self->connected = self->mute = false;
    venue_disconnected(self->machine);
    driver_connect(self->driver);
}

void desk_be_patient(int64_t *start_ns)
{
    if (*start_ns == 0)
        *start_ns = clock_now_ns();
    int64_t waited_ns = clock_now_ns() - *start_ns;
    assert_true(waited_ns < 60 * NS_PER_S);
    if (waited_ns > 100 * NS_PER_US)
        clock_sleep_ns(50 * NS_PER_US);
}

bool desk_is_finished(const desk_order *order)
{
    return order->rejects > 0 || order->expiries > 0 ||
           order->filled_lots == (order->cancels > 0 ? order->cancelled_at_lots : order->command.lots);
}
