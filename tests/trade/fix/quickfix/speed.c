/*
 * Times our codec beside QuickFIX's, in short interleaved rounds, and prints the medians as JSON. It is no test.
 * Encoding goes from an order's values to finished bytes. Parsing goes from a fill's bytes, checked, to its values.
 */
#include "speed.h"

#include <stdio.h>
#include <stdlib.h>

#include "trade/fix/order.h"

enum { ROUNDS = 101, COUNT = 2000 };

static fix_writer writer;
static char bytes[FIX_WRITE_MAX], fill[FIX_WRITE_MAX];
static size_t fill_size;

static uint64_t encode_ours(void)
{
    venue_command order = {.symbol = "ru1901", .account = "account1", .offset = TW_OPEN};
    fix_stamp stamp = {.time_ns = clock_wall_ns(), .type = FIX_NEW_ORDER};
    uint64_t sum = 0;
    for (unsigned i = 0; i < COUNT; i++) {
        stamp.time_ns += 100 * NS_PER_US;
        order.request = stamp.seq = 1000 + i;
        order.order_id = UINT64_C(1) << VENUE_ID_COUNTER_BITS | i;
        order.side = i % 2 ? TW_BUY : TW_SELL;
        order.lots = (int32_t)(1 + i % 16);
        order.price = (12000 + 5 * (i % 64)) * TW_PRICE_SCALE;
        sum += fix_write_command(&writer, bytes, &stamp, 0, &order);
    }
    return sum;
}

static uint64_t parse_ours(void)
{
    static fix_message message;
    venue_execution read;
    uint64_t sum = 0, id;
    for (unsigned i = 0; i < COUNT; i++)
        if (fix_parse(&message, fill, fill_size) &&
            fix_read_report(&message, 0, RULES_NEWEST, &read, &id) == FIX_REPORT_NEWS)
            sum += (uint64_t)(read.report.lots * read.report.price / TW_PRICE_SCALE);
    return sum;
}

static uint64_t encode_theirs(void)
{
    return quickfix_encode_orders(COUNT);
}

static uint64_t parse_theirs(void)
{
    return quickfix_parse_reports(COUNT, fill, fill_size);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double values[ROUNDS])
{
    qsort(values, ROUNDS, sizeof *values, compare);
    return values[ROUNDS / 2];
}

static void race(const char *name, uint64_t (*ours)(void), uint64_t (*theirs)(void))
{
    double ours_ns[ROUNDS], theirs_ns[ROUNDS], ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_ns = clock_now_ns();
        uint64_t our_sum = ours();
        int64_t middle_ns = clock_now_ns();
        if (theirs() != our_sum) {
            fprintf(stderr, "%s: the two codecs did not do the same work\n", name);
            exit(1);
        }
        theirs_ns[round] = (double)(clock_now_ns() - middle_ns) / COUNT;
        ours_ns[round] = (double)(middle_ns - start_ns) / COUNT;
        ratios[round] = theirs_ns[round] / ours_ns[round];
    }
    printf("\"%s\": {\"tickwire_ns\": %.1f, \"quickfix_ns\": %.1f, \"ratio\": %.1f}", name, median(ours_ns),
           median(theirs_ns), median(ratios));
}

int main(void)
{
    fix_writer_init(&writer, &(fix_identity){"TW0", "SHFE", false});
    char *at =
        fix_begin(&writer, fill, &(fix_stamp){.time_ns = clock_wall_ns(), .seq = 1234, .type = FIX_EXECUTION_REPORT});
    at = FIX_PUT_LITERAL(at,
                         "37=617\00111=00000000010000000269\00139=2\00117=1851\001527=402\001150=F\0011=account1\001"
                         "55=ru1901\00154=1\00138=2\00144=12255\00132=2\00131=12255\001151=0\00114=2\0016=12255\001");
    fill_size = fix_finish(&writer, fill, at);
    printf("{");
    race("encode_order", encode_ours, encode_theirs);
    printf(", ");
    race("parse_report", parse_ours, parse_theirs);
    printf("}\n");
    return 0;
}
