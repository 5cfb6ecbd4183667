/* iceoryx, polled as in its own iceperf, with the longest queue and a publisher that waits. It needs a running RouDi.
 */
#include <iceoryx_binding_c/log.h>
#include <iceoryx_binding_c/publisher.h>
#include <iceoryx_binding_c/runtime.h>
#include <iceoryx_binding_c/subscriber.h>
#include <stdio.h>

#include "bench/peers/race.h"

enum { QUEUE_CAPACITY = 256 };

static iox_pub_t publisher;
static iox_sub_t subscriber;

static void iceoryx_open(int side, size_t size)
{
    static const char *const topics[] = {"ping", "pong"};
    static iox_pub_storage_t publisher_storage;
    static iox_sub_storage_t subscriber_storage;
    char name[64];
    (void)size;
    snprintf(name, sizeof name, "tickwire-race-%d-%d", race_id(), side);
    iox_set_loglevel(Iceoryx_LogLevel_Warn);
    iox_runtime_init(name);

    iox_pub_options_t sending;
    iox_pub_options_init(&sending);
    sending.subscriberTooSlowPolicy = ConsumerTooSlowPolicy_WAIT_FOR_CONSUMER;
    publisher = iox_pub_init(&publisher_storage, "tickwire", "race", topics[side], &sending);

    iox_sub_options_t receiving;
    iox_sub_options_init(&receiving);
    receiving.queueCapacity = QUEUE_CAPACITY;
    receiving.queueFullPolicy = QueueFullPolicy_BLOCK_PRODUCER;
    subscriber = iox_sub_init(&subscriber_storage, "tickwire", "race", topics[!side], &receiving);
    while (!iox_pub_has_subscribers(publisher) ||
           iox_sub_get_subscription_state(subscriber) != SubscribeState_SUBSCRIBED)
        clock_sleep_ns(NS_PER_MS);
}

RACE_INLINE void iceoryx_send(const void *data, size_t size, bool more)
{
    void *chunk;
    (void)more;
    RACE_CHECK(iox_pub_loan_chunk(publisher, &chunk, (uint32_t)size) == AllocationResult_SUCCESS);
    memcpy(chunk, data, size);
    iox_pub_publish_chunk(publisher, chunk);
}

RACE_INLINE void iceoryx_receive(size_t size, uint64_t number)
{
    const void *chunk;
    (void)number;
    while (iox_sub_take_chunk(subscriber, &chunk) != ChunkReceiveResult_SUCCESS)
        continue;
    race_read(chunk, size);
    iox_sub_release_chunk(subscriber, chunk);
}

static void iceoryx_play(const race_round *round)
{
    race_play(round, iceoryx_send, iceoryx_receive);
}

static void iceoryx_close(void)
{
    iox_sub_deinit(subscriber);
    iox_pub_deinit(publisher);
}

const race_contender race_peers[] = {{"iceoryx", iceoryx_open, iceoryx_play, iceoryx_close}, {0}};
