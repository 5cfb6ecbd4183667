/* The bytes of the bus: the membership value, and what a primary, played by hand, and a real backup say. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bus/fixture.h"
#include "bus/membership/store.h"
#include "bus/replica/frames.h"
#include "golden/golden.h"

/* In the greeting, which bus/peers.c keeps to itself. */
enum { GREETING_BYTES = 232, PROTOCOL_AT = 8, SENDER_AT = 12, LIFELINE_AT = 16, LIFELINE_BYTES = 16, EPOCH = 3 };

static const roster MEMBERS = {"golden", .partition = 2, .count = 2, .names = {"a", "b"}};
static const view ALONE = {
    .history = 0x0123456789abcdef, .version = 5, .epoch = EPOCH, .in_sync = {0xa1a2a3a4a5a6a7a8}};

static member backup;
static tw_link *primary;

static int read_membership(const char *path, view *out)
{
    store keeper;
    assert_ok(store_open(&keeper, &(bus_membership){.file = path, .etcd_timeout_ns = 60 * NS_PER_S}, &MEMBERS));
    int result = store_exchange(&keeper, &(view){0}, NULL, out);
    store_stop(&keeper);
    return result;
}

static const char *write_membership(const view *value)
{
    store keeper;
    view found;
    const char *path = test_file("membership", "", 0);
    assert_ok(store_open(&keeper, &(bus_membership){.file = path, .etcd_timeout_ns = 60 * NS_PER_S}, &MEMBERS));
    assert_ok(store_exchange(&keeper, &(view){0}, value, &found));
    store_stop(&keeper);
    return path;
}

/* etcd holds the same text without the spaces that fill the sector. */
static void the_membership_value(void **state)
{
    (void)state;
    view value = {0xfedcba9876543210, .version = 9, .epoch = 4, .recovered = 2, .primary = 1, .in_sync = {0xaa, 0xbb}};
    view found;
    char *text;
    size_t size;
    golden_open("membership");
    assert_ok(file_read(write_membership(&value), 1 << 16, &text, &size));
    tw_msg kept = golden_bytes("locked_file", text, size);
    assert_ok(read_membership(test_file("membership", kept.data, kept.len), &found));
    assert_memory_equal(&found, &value, sizeof value);

    text[strlen("{\"format\":")] = '9';
    assert_int_equal(read_membership(test_file("membership", text, size), &found), -EPROTONOSUPPORT);
    assert_error_has("format version 9, newer than this program's");
    free(text);
    golden_close();
}

static void turn(void)
{
    bus_poll(backup.bus, clock_now_ns());
}

static void say(tw_msg frame)
{
    assert_ok(tw_send(primary, frame.data, frame.len, 0));
}

/* The backup's next frame of this kind. */
static void await(frame_kind kind, void *frame, size_t size)
{
    tw_msg heard;
    POLL_UNTIL(turn(), tw_recv(primary, &heard, 0) == 0 && ((const frame_head *)heard.data)->kind == kind);
    assert_int_equal(heard.len, size);
    memcpy(frame, heard.data, size);
}

static tw_link *start_backup(tw_ctx *ctx)
{
    static char urls[2][64];
    tw_link *listener;
    member_prepare(&backup);
    for (unsigned i = 0; i < MEMBERS.count; i++) {
        snprintf(urls[i], sizeof urls[i], "shm://golden-bus-%d-%u", getpid(), i);
        backup.config.members[i] = (bus_member){MEMBERS.names[i], urls[i]};
    }
    backup.config.cluster = MEMBERS.cluster;
    backup.config.partition = MEMBERS.partition;
    backup.config.member_count = MEMBERS.count;
    backup.config.node = MEMBERS.names[1];
    backup.config.membership.file = write_membership(&ALONE);
    backup.config.failure_timeout_ns = 100 * NS_PER_S;
    assert_ok(tw_open(NULL, &backup.config.ctx));
    assert_ok(tw_listen(ctx, urls[0], &listener));
    member_open(&backup);
    return listener;
}

static void hear_greeting(tw_link *listener, uint8_t greeting[GREETING_BYTES])
{
    tw_msg heard;
    POLL_UNTIL(turn(), tw_accept(listener, &primary, 0) == 0);
    POLL_UNTIL(turn(), tw_recv(primary, &heard, 0) == 0);
    assert_int_equal(heard.len, GREETING_BYTES);
    memcpy(greeting, heard.data, GREETING_BYTES);
    memset(greeting + LIFELINE_AT, 0, LIFELINE_BYTES); /* It names a process. */
}

static void stop_backup(tw_ctx *ctx)
{
    tw_destroy(ctx);
    member_close(&backup);
    tw_destroy(backup.config.ctx);
}

/* The EPOCH record goes whole, and the next in the short form. */
static void send_records(void)
{
    struct {
        append_frame frame;
        bus_record record;
        bus_epoch epoch;
    } append = {.frame.head = {FRAME_APPEND, FRAME_LEADING, EPOCH}};
    record_fields fields = {EPOCH, record_kind(sizeof(bus_epoch), 0, BUS_TYPE_EPOCH, 1), 1, 1539306000000000000, 0};
    uint32_t crc = record_write(&append.record, fields, &(bus_epoch){.primary = "a"}, sizeof(bus_epoch), 0);
    say(golden_value("append", append));
    ack_frame ack;
    do
        await(FRAME_ACK, &ack, sizeof ack);
    while (ack.sequence == 0);
    ack.room = 0; /* It depends on the size of the live journal. */
    ack.head.flags = 0;
    golden_value("ack", ack);

    struct {
        record_frame frame;
        uint8_t data[TALLY_DATA_MAX];
    } next = {.frame = {FRAME_RECORD, .producer = 5, .type = TALLY_TYPE, .version = 1, .number = 1, .time_ns = 77}};
    _Alignas(bus_record) uint8_t stored[sizeof(bus_record) + TALLY_DATA_MAX];
    size_t length = tally_data(5, 1, next.data);
    fields = (record_fields){EPOCH, record_kind(length, 5, TALLY_TYPE, 1), 2, 77, 1};
    next.frame.crc = record_write((bus_record *)stored, fields, next.data, length, crc);
    say(golden_bytes("record", &next, sizeof next.frame + length));
    append_frame commit = {append.frame.head, record_size(&append.record) + record_size_for(length)};
    say(golden_value("commit", commit));
}

static void a_backup_follows_a_released_primary(void **state)
{
    (void)state;
    tw_ctx *ctx;
    uint8_t greeting[GREETING_BYTES];
    golden_open("replication");
    assert_ok(tw_open("linger=0", &ctx));
    hear_greeting(start_backup(ctx), greeting);
    golden_value("backup_greeting", greeting);
    greeting[SENDER_AT] = 0;
    say(golden_value("primary_greeting", greeting));

    state_frame leading = {{FRAME_STATE, FRAME_LEADING, EPOCH}, ALONE.in_sync[0], 2, .hears = 3, .view = ALONE};
    say(golden_value("state", leading));
    follow_frame follow;
    await(FRAME_FOLLOW, &follow, sizeof follow);
    assert_int_not_equal(follow.incarnation, 0);
    follow.incarnation = 0; /* It is random. */
    follow.head.flags = 0;  /* They tell of this host's disk. */
    golden_value("follow", follow);
    send_records();
    POLL_UNTIL(turn(), backup.state.numbers[5] == 1);
    assert_int_equal(backup.state.epoch, EPOCH);

    piece_frame piece = {{FRAME_PIECE, FRAME_LEADING, EPOCH}, .total = 4096, .mark = {900, 72000, 0xc1c2c3c4, EPOCH}};
    struct {
        piece_frame frame;
        char bytes[8];
    } first = {piece, "TWSNAPSH"};
    say(golden_value("piece", first));
    frame_head head;
    await(FRAME_NEXT_PIECE, &head, sizeof head);
    head.flags = 0;
    golden_value("next_piece", head);
    head = (frame_head){FRAME_HANDOVER, FRAME_LEADING, EPOCH};
    golden_value("handover", head);
    stop_backup(ctx);
    golden_close();
}

static void a_later_member_is_refused(void **state)
{
    (void)state;
    tw_ctx *ctx;
    tw_msg heard;
    uint8_t greeting[GREETING_BYTES];
    assert_ok(tw_open("linger=0", &ctx));
    hear_greeting(start_backup(ctx), greeting);
    greeting[SENDER_AT] = 0;
    greeting[PROTOCOL_AT] = greeting[PROTOCOL_AT + 2] = 99;

    const char *log = test_file("log", "", 0);
    int terminal = dup(STDERR_FILENO);
    assert_non_null(freopen(log, "w", stderr));
    say((tw_msg){.data = greeting, .len = sizeof greeting});
    POLL_UNTIL(turn(), tw_recv(primary, &heard, 0) == -EPIPE);
    fflush(stderr);
    dup2(terminal, STDERR_FILENO);
    close(terminal);
    char *text;
    assert_ok(file_read(log, 1 << 16, &text, &(size_t){0}));
    assert_contains(text, "it speaks versions 99 to 99");
    free(text);
    stop_backup(ctx);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_membership_value),
        cmocka_unit_test(a_backup_follows_a_released_primary),
        cmocka_unit_test(a_later_member_is_refused),
    };
    return golden_main(argc, argv, tests, COUNT_OF(tests));
}
