#include "trade/roles/exchange/setup.h"

#include <stdlib.h>

#include "trade/cluster/accounts.h"

static int list_sessions(const cluster *layout, const instrument_list *instruments, simulator_sessions *out)
{
    unsigned traded = 0;
    for (size_t i = 0; i < instruments->count; i++)
        traded |= 1u << instruments->items[i].exchange;
    out->count = 0;
    for (uint32_t partition = 0; partition < layout->partitions; partition++)
        for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++)
            if (traded & 1u << exchange)
                TRY(cluster_venue_settings(layout, partition, (uint8_t)exchange, &out->items[out->count++]));
    return 0;
}

int simulator_open(const cluster *layout, exchange_options options, simulator_sessions *sessions,
                   exchange_simulator **out)
{
    const exchange_section *config = CLUSTER_FIRST(exchange_section, layout);
    instrument_list instruments;
    holiday_list holidays;
    char *password = NULL;
    TRY(cluster_load_market(layout, &instruments, &holidays));
    int result = list_sessions(layout, &instruments, sessions);
    if (result == 0)
        result = password_load(config->password_file, &password);
    options.address = config->listen;
    options.instruments = instruments.items;
    options.instrument_count = instruments.count;
    options.sessions = sessions->items;
    options.session_count = sessions->count;
    options.password = password;
    options.seed = (uint64_t)config->seed;
    options.disorder_percent = (unsigned)config->disorder;
    options.nonsense_percent = (unsigned)config->nonsense;
    options.queues = config->queue == QUEUE_AUTO ? cluster_is_live(layout) : config->queue == QUEUE_YES;
    if (result == 0)
        result = exchange_open(&options, out);
    free(password);
    instruments_free(&instruments);
    return result;
}

int simulator_listen_for_feed(const agent_setup *setup, tw_link **out)
{
    char url[CLUSTER_URL_MAX];
    TRY(url_with_key(url, SECTION_AS(exchange_section, setup->role)->control, setup->cluster->settings->key_file));
    return tw_listen(setup->ctx, url, out);
}

void simulator_count(const exchange_simulator *simulator, role_counters *out)
{
    exchange_record record = exchange_read_record(simulator);
    out->values[SIMULATOR_ORDERS] = record.order_count;
    out->values[SIMULATOR_FILLS] = record.fill_count;
    out->values[SIMULATOR_DUPLICATES] = record.duplicates;
}
