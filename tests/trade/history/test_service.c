/* The history's answers inside a core's process, against the reports that the core itself made. */
#include "base/clock.h"
#include "support/test.h"
#include "trade/history/market.h"
#include "trade/history/service.h"

enum { ORDERS = 600, REPORTS_MAX = 5 * ORDERS };

static tw_report reports[REPORTS_MAX + 1]; /* A1's, by number */
static uint64_t last_report;
static market day;
static const char *folder;
static history_service *service;

static void keep(uint32_t account, const tw_report *report)
{
    if (account == 1)
        reports[last_report = report->number] = *report;
}

static void trade(unsigned orders)
{
    while (orders-- > 0)
        assert_ok(market_trade(&day));
}

static void start_service(void)
{
    assert_ok(history_service_open(folder, HISTORY_ON_DEMAND, NULL, 0, &service));
}

static int open_day(void **state)
{
    (void)state;
    day = (market){.watch = keep, .accounts = 2, .corrects = true};
    assert_ok(market_open(&day, folder = test_folder()));
    start_service();
    trade(ORDERS / 2);
    return 0;
}

static int close_day(void **state)
{
    (void)state;
    history_service_close(service);
    return market_close(&day);
}

static int ask(history_topic topic, uint64_t after)
{
    bus_status log;
    bus_get_status(day.log, &log);
    return history_ask(service,
                       &(history_question){.topic = topic, .account = "A1", .after = after, .sequence = log.commit});
}

static const history_page *await_page(history_topic topic, uint64_t after)
{
    static history_page copy;
    int ticket;
    while ((ticket = ask(topic, after)) < 0)
        clock_sleep_ns(NS_PER_MS);
    while (!history_poll(service, ticket))
        clock_sleep_ns(NS_PER_MS);
    copy = *history_poll(service, ticket);
    history_release(service, ticket);
    assert_int_equal(copy.result, 0);
    assert_int_equal(copy.last_report, last_report);
    return &copy;
}

static void assert_reports_after(uint64_t after)
{
    const history_page *page;
    do {
        page = await_page(HISTORY_REPORTS, after);
        assert_memory_equal(page->reports, &reports[after + 1], page->count * sizeof *reports);
        assert_int_equal(page->next, after += page->count);
    } while (!page->is_last);
    assert_int_equal(after, last_report);
}

static void reports_come_back_whole_from_any_number_across_a_restart(void **state)
{
    (void)state;
    assert_reports_after(0);
    history_service_close(service);
    trade(ORDERS / 2);
    start_service();
    assert_true(last_report > 4 * HISTORY_PAGE_MAX);
    for (uint64_t after = 0; after < last_report; after += 191)
        assert_reports_after(after);
    assert_reports_after(last_report);
}

static void the_days_orders_and_trades_add_up_to_the_books_after_busts_and_corrections(void **state)
{
    (void)state;
    await_page(HISTORY_ORDERS, 0);
    trade(ORDERS / 2);
    uint64_t counts[3] = {0}, lots[3] = {0}, corrected = 0;
    int64_t fees = 0;
    for (history_topic topic = HISTORY_ORDERS; topic <= HISTORY_TRADES; topic++)
        for (const history_page *page = NULL; !page || !page->is_last;) {
            page = await_page(topic, page ? page->next : 0);
            for (const tw_report *each = page->reports; each < page->reports + page->count; each++) {
                bool is_trade = topic == HISTORY_TRADES;
                int64_t fee = (each->fill_price * each->fill_lots * 10 / 20000 + 50) / 100;
                assert_true(each->state >= TW_FILLED);
                counts[topic]++;
                lots[topic] += (uint64_t)(is_trade ? each->fill_lots : each->filled_lots);
                corrected += is_trade && each->fill_lots == 2;
                fees += fee;
            }
        }
    core_account books;
    core_get_account(partition_core(day.state), 1, &books);
    assert_true(corrected > 0 && books.totals.rejected > 0);
    assert_int_equal(counts[HISTORY_ORDERS], books.totals.orders + books.totals.rejected);
    assert_int_equal(counts[HISTORY_TRADES], books.totals.fills);
    assert_int_equal(lots[HISTORY_ORDERS], books.totals.lots);
    assert_int_equal(lots[HISTORY_TRADES], books.totals.lots);
    assert_int_equal(fees, books.funds.fees);
}

static void tickets_are_bounded_and_come_back_even_if_nobody_waits_for_the_answer(void **state)
{
    (void)state;
    history_question never = {.account = "A1", .sequence = UINT64_MAX};
    for (int ticket = 0; ticket < HISTORY_TICKETS; ticket++)
        assert_int_equal(history_ask(service, &never), ticket);
    assert_int_equal(history_ask(service, &never), -EAGAIN);
    for (int ticket = 0; ticket < HISTORY_TICKETS; ticket++)
        history_release(service, ticket);
    assert_reports_after(0);
}

static void a_history_that_nobody_writes_lags_until_somebody_does(void **state)
{
    (void)state;
    char trouble[PROBLEM_TEXT_SIZE];
    history_service *reader;
    bus_status log;
    bus_get_status(day.log, &log);
    assert_ok(history_service_open(folder, HISTORY_READS, NULL, 0, &reader));
    for (int64_t now_ns = 0; now_ns <= HISTORY_LAG_NS; now_ns += NS_PER_S) {
        history_find_trouble(service, log.commit, now_ns, trouble, sizeof trouble);
        assert_string_equal(trouble, ""); /* Nobody has asked for this one. */
        history_find_trouble(reader, log.commit, now_ns, trouble, sizeof trouble);
        assert_int_equal(trouble[0] != 0, now_ns == HISTORY_LAG_NS);
    }
    assert_contains(trouble, "at least 30 s behind the log");
    assert_reports_after(0);
    for (; trouble[0]; clock_sleep_ns(NS_PER_MS))
        history_find_trouble(reader, log.commit, HISTORY_LAG_NS, trouble, sizeof trouble);
    history_service_close(reader);
}

#define DAY_TEST(test) cmocka_unit_test_setup_teardown(test, open_day, close_day)

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAY_TEST(reports_come_back_whole_from_any_number_across_a_restart),
        DAY_TEST(the_days_orders_and_trades_add_up_to_the_books_after_busts_and_corrections),
        DAY_TEST(a_history_that_nobody_writes_lags_until_somebody_does),
        DAY_TEST(tickets_are_bounded_and_come_back_even_if_nobody_waits_for_the_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
