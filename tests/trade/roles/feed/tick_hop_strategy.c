/* The receiving end of tick_hop.h. It prints a line of nanoseconds for each round: ours, then the bare feed's. */
#include <stdio.h>

#include "tick_hop.h"

static int64_t cycles[2 * ROUNDS][CONTRACTS];

static int time_ticks(tw_trader *trader, int64_t *out)
{
    for (int64_t *end = out + CONTRACTS; out < end;) {
        tw_trader_event event;
        int got = tw_trader_poll(trader, &event, 0);
        TRY(got);
        if (got && event.tick)
            *out++ = (int64_t)clock_cycles_after_loads() - event.tick->turnover;
    }
    return 0;
}

static void time_bare(tw_link *bare, int64_t *out)
{
    for (int64_t *end = out + CONTRACTS; out < end;) {
        tw_msg message;
        if (tw_recv(bare, &message, 0) == 0)
            *out++ = (int64_t)clock_cycles_after_loads() - ((const tick_frame *)message.data)->tick.turnover;
    }
}

static int measure(const char *bare_url)
{
    tw_trader *trader;
    tw_ctx *ctx;
    tw_link *bare;
    TRY(tw_trader_open(NULL, &trader));
    TRY(tw_trader_login(trader, NULL, NULL, 60 * NS_PER_S));
    TRY(tw_trader_subscribe(trader, NULL));
    TRY(tw_open("wait=spin", &ctx));
    TRY(tw_subscribe(ctx, bare_url, &bare));
    for (int64_t up = 0; !up; tw_stat(bare, "up", &up))
        tw_poll(ctx, &(tw_event){0}, 1, NS_PER_MS);
    for (size_t round = 0; round < ROUNDS; round++) {
        TRY(time_ticks(trader, cycles[2 * round]));
        time_bare(bare, cycles[2 * round + 1]);
    }
    tw_destroy(ctx);
    tw_trader_close(trader);
    return 0;
}

int main(int count, char **words)
{
    double ns_per_cycle = clock_ns_per_cycle();
    if (count != 2 || measure(words[1]) < 0) {
        fprintf(stderr, "%s\n", count == 2 ? tw_last_error() : "give the bare feed's URL");
        return 1;
    }
    for (size_t round = 2; round < COUNT_OF(cycles); round++)
        for (int i = 0; i < CONTRACTS; i++)
            printf("%.0f%c", (double)cycles[round][i] * ns_per_cycle, i + 1 < CONTRACTS ? ' ' : '\n');
    return 0;
}
