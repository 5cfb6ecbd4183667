/*
 * ZeroMQ PAIR sockets over ipc://, with no high-water mark. Receives block, because its I/O threads need the cores
 * that a spinning reader would take.
 */
#include <stdio.h>
#include <zmq.h>

#include "bench/peers/race.h"

static void *context, *pair;

static void zeromq_open(int side, size_t size)
{
    char url[64];
    (void)size;
    snprintf(url, sizeof url, "ipc://@tickwire-race.%d", race_id());
    RACE_CHECK((context = zmq_ctx_new()) && (pair = zmq_socket(context, ZMQ_PAIR)));
    const int zeroed[] = {ZMQ_SNDHWM, ZMQ_RCVHWM, ZMQ_LINGER};
    for (size_t i = 0; i < COUNT_OF(zeroed); i++)
        RACE_CHECK(zmq_setsockopt(pair, zeroed[i], &(int){0}, sizeof(int)) == 0);
    RACE_CHECK(side == 0 || zmq_bind(pair, url) == 0);
    race_swap("", 0);
    RACE_CHECK(side == 1 || zmq_connect(pair, url) == 0);
}

RACE_INLINE void zeromq_send(const void *data, size_t size, bool more)
{
    (void)more;
    RACE_CHECK(zmq_send(pair, data, size, 0) == (int)size);
}

RACE_INLINE void zeromq_receive(size_t size, uint64_t number)
{
    zmq_msg_t msg;
    (void)number;
    zmq_msg_init(&msg);
    RACE_CHECK(zmq_msg_recv(&msg, pair, 0) == (int)size);
    race_read(zmq_msg_data(&msg), size);
    zmq_msg_close(&msg);
}

static void zeromq_play(const race_round *round)
{
    race_play(round, zeromq_send, zeromq_receive);
}

static void zeromq_close(void)
{
    zmq_close(pair);
    zmq_ctx_term(context);
}

const race_contender race_peers[] = {{"zeromq", zeromq_open, zeromq_play, zeromq_close}, {0}};
