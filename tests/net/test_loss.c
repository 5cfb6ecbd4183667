/*
 * 100,000 FIX orders to a kernel peer, and a report back for each, while a router drops 5% of the packets each way.
 * Now and then it drops them all, or the peer resets the connection. After a reset each side goes on from the last
 * whole message that the other has, as FIX's resend would.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "testbed.h"
#include "trade/fix/order.h"
#include "trade/state/venue/venue.h"

enum { ORDERS = 100000, CUT_EVERY = 9000, REPORT_SIZE = 24, BURST_MAX = 40, UNANSWERED_MAX = 2000 };

typedef struct {
    char *bytes;
    size_t sent, checked;
} stream;

static stream orders, reports;
static size_t order_ends[ORDERS + 1];

static void make_streams(void)
{
    venue_settings settings = venue_settings_default(0, EXCHANGE_SHFE);
    fix_identity identity = venue_identity(&settings);
    static fix_writer writer;
    fix_writer_init(&writer, &identity);
    orders.bytes = malloc((size_t)ORDERS * 256 + FIX_WRITE_MAX);
    reports.bytes = malloc((size_t)ORDERS * REPORT_SIZE + 1);
    assert_true(orders.bytes && reports.bytes);
    for (uint32_t i = 0; i < ORDERS; i++) {
        venue_output order = {
            .stamp = {.seq = i + 1, .time_ns = 1539306000 * NS_PER_S + i * NS_PER_MS, .type = FIX_NEW_ORDER},
            .command = {.order_id = i, .symbol = "ru1901", .account = "A1", .lots = 1 + i % 120, .offset = TW_OPEN}};
        order_ends[i + 1] =
            order_ends[i] + fix_write_command(&writer, orders.bytes + order_ends[i], &order.stamp, 0, &order.command);
        snprintf(reports.bytes + (size_t)i * REPORT_SIZE, REPORT_SIZE + 1, "report %016u\n", i);
    }
}

static bool check(stream *self, const char *got, ssize_t size)
{
    if (size <= 0)
        return false;
    assert_true(self->checked + (size_t)size <= self->sent);
    assert_memory_equal(got, self->bytes + self->checked, size);
    self->checked += (size_t)size;
    return true;
}

static void drop_everything_for_a_while(void)
{
    bed_run(ROUTER, "nft add rule ip loss cut drop");
    for (int i = 0; i < 100; i++)
        bed_wait(&(int64_t){clock_now_ns() - NS_PER_MS});
    bed_run(ROUTER, "nft flush chain ip loss cut");
}

static void every_byte_arrives_once_and_in_order(void **state)
{
    (void)state;
    static char got[1 << 16];
    struct sockaddr_in address;
    net_connection *ours = NULL;
    make_streams();
    bed_run(ROUTER, "nft 'add table ip loss; add chain ip loss cut { type filter hook forward priority 0; }; "
                    "add chain ip loss some { type filter hook forward priority 1; }; "
                    "add rule ip loss some iif to-near numgen random mod 100 < 5 counter drop; "
                    "add rule ip loss some iif to-far numgen random mod 100 < 5 counter drop'");
    int listener = bed_listen(FAR, FAR_IP, &address), theirs = -1;
    size_t placed = 0, arrived = 0, cuts = 0;
    for (int64_t since_ns = 0, turn = 0; reports.checked < (size_t)ORDERS * REPORT_SIZE; turn++) {
        if (theirs < 0)
            theirs = bed_connect(listener, &address, 1, &ours);
        /* Most turns place one order, as a gateway does, and some a burst. */
        if (orders.sent == order_ends[placed] && placed < reports.checked / REPORT_SIZE + UNANSWERED_MAX)
            placed = MIN(placed + (turn % 64 ? 1 : turn / 64 % BURST_MAX), ORDERS);
        int written = net_write(ours, orders.bytes + orders.sent, order_ends[placed] - orders.sent);
        assert_ok(written);
        orders.sent += (size_t)written;

        bool moved = check(&orders, got, recv(theirs, got, sizeof got, 0));
        while (arrived < ORDERS && order_ends[arrived + 1] <= orders.checked)
            arrived++;
        ssize_t answered =
            send(theirs, reports.bytes + reports.sent, arrived * REPORT_SIZE - reports.sent, MSG_NOSIGNAL);
        reports.sent += (size_t)MAX(answered, 0);
        int size = net_read(ours, got, sizeof got);
        assert_ok(size);
        moved |= check(&reports, got, size);
        since_ns = moved || written ? 0 : since_ns;
        bed_wait(&since_ns);

        if (arrived / CUT_EVERY == cuts)
            continue;
        if (++cuts % 2) {
            drop_everything_for_a_while();
            continue;
        }
        assert_ok(setsockopt(theirs, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
        close(theirs);
        theirs = -1;
        /* The reset may be lost too, and then it takes a write to draw another. */
        BED_UNTIL(net_write(ours, "", 1) < 0);
        while (check(&reports, got, net_read(ours, got, sizeof got)))
            continue;
        net_hang_up(ours);
        placed = arrived;
        orders.sent = orders.checked = order_ends[arrived];
        reports.sent = reports.checked -= reports.checked % REPORT_SIZE;
    }
    assert_int_equal(orders.checked, order_ends[ORDERS]);
    assert_int_equal(cuts, ORDERS / CUT_EVERY);
    bed_run(ROUTER, "[ $(nft list chain ip loss some | grep -cE 'packets [0-9]{3}') = 2 ]");
    assert_non_null(ours);
    net_hang_up(ours);
    close(listener), close(theirs);
    free(orders.bytes), free(reports.bytes);
}

int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_byte_arrives_once_and_in_order)};
    bed_open(count > 1 ? words[1] : "xdp");
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    bed_close();
    return failed;
}
