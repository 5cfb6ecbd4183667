/*
 * A cluster file, which must load again as it is written out. Parts: that file, accounts, positions, a password.
 * Words: src/trade/cluster/[a-z]*.c src/trade/cluster/sections/?*.c src/trade/state/counter/words.c src/msg/options.c
 */
#include "fuzz/support/fuzz.h"
#include "trade/cluster/accounts.h"
#include "trade/state/counter/core.h"

static char *written(const cluster *self, bool to_edit)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    REQUIRE(out);
    REQUIRE_OK(cluster_write(self, to_edit, out));
    fclose(out);
    return text;
}

static void check_round_trip(const cluster *self, bool to_edit)
{
    static cluster again;
    char *first = written(self, to_edit);
    REQUIRE_OK(cluster_load(fuzz_file("/site/again.ini", (fuzz_input){(uint8_t *)first, strlen(first)}), &again));
    char *second = written(&again, to_edit);
    REQUIRE(again.count == self->count && again.partitions == self->partitions && strcmp(first, second) == 0);
    cluster_free(&again);
    free(first);
    free(second);
}

static void use_settings(const cluster *self)
{
    record_settings rules;
    venue_settings venue;
    char url[CLUSTER_URL_MAX];
    REQUIRE_OK(cluster_rules(self, &rules));
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        for (int exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
            if (SUCCEEDS(cluster_venue_settings(self, partition, (uint8_t)exchange, &venue), ""))
                REQUIRE_OK(venue_settings_check(&venue));
    FOR_EACH_OF (core_section, each, self) {
        SUCCEEDS(cluster_core_folder(self, each, url), "");
        if (SUCCEEDS(url_with_key(url, each->listen, self->settings->key_file), ""))
            SUCCEEDS(url_add_standby_timeout(url, self), "");
    }
}

static int define(core *counter, record_type type, const void *data, size_t length)
{
    int result = core_apply(counter, &(core_stamp){.type = (uint16_t)type, .version = RECORD_VERSION}, data, length);
    return result < 0 ? error_set(result, "%s", core_result(counter)) : 0;
}

/* What the files' readers take, the core must take too. Otherwise the user gets an error with no line. */
static void open_accounts(const account_list *accounts, const instrument_list *instruments,
                          const position_list *positions)
{
    core *counter;
    uint32_t count = (uint32_t)accounts->count + 1;
    core_capacity capacity = {.accounts = count, .instruments = 8, .holdings = 8 * count, .orders = 2, .fills = 1};
    REQUIRE_OK(core_create(&capacity, NULL, &counter));
    REQUIRE_OK(define(counter, RECORD_RULES, &(record_rules){.rules = RULES_NEWEST}, sizeof(record_rules)));
    for (size_t i = 0; i < instruments->count; i++) {
        record_contract contract = {instruments->items[i], .listing = instruments->listings[i]};
        REQUIRE_OK(define(counter, RECORD_CONTRACT, &contract, sizeof contract));
    }
    for (size_t i = 0; i < accounts->count; i++) {
        REQUIRE(accounts_find(accounts, accounts->rows[i].record.id) == &accounts->rows[i]);
        REQUIRE_OK(define(counter, RECORD_ACCOUNT, &accounts->rows[i].record, sizeof(record_account)));
        REQUIRE_OK(define(counter, RECORD_ACCOUNT_TERMS, &accounts->rows[i].terms, sizeof(record_account_terms)));
    }
    for (size_t i = 0; i < positions->count; i++) /* The core alone knows whether their sum fits. */
        SUCCEEDS(define(counter, RECORD_POSITION, &positions->rows[i], sizeof(record_position)), "");
    core_destroy(counter);
}

static void load_accounts(fuzz_input *input)
{
    account_list accounts = {0};
    position_list positions = {0};
    instrument_list instruments;
    const char *path = fuzz_file("accounts.csv", fuzz_part(input));
    bool has_positions = fuzz_part_file(input, "positions.csv");
    REQUIRE_OK(instruments_builtin(&instruments));
    if (SUCCEEDS(accounts_load(path, 2, &accounts), path) &&
        (!has_positions ||
         SUCCEEDS(positions_load("positions.csv", &accounts, &instruments, &positions), "positions.csv")))
        open_accounts(&accounts, &instruments, &positions);
    free(positions.rows);
    instruments_free(&instruments);
    accounts_free(&accounts);
}

void fuzz_one(fuzz_input input)
{
    static cluster layout;
    const char *path = fuzz_file("/site/cluster.ini", fuzz_part(&input));
    if (SUCCEEDS(cluster_load(path, &layout), path)) {
        use_settings(&layout);
        check_round_trip(&layout, false);
        check_round_trip(&layout, true);
    }
    cluster_free(&layout);
    load_accounts(&input);
    char *password = NULL;
    if (fuzz_part_file(&input, "password"))
        SUCCEEDS(password_load("password", &password), "password");
    free(password);
}
