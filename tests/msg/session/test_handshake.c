#include "base/clock.h"
#include "msg/session/handshake.h"
#include "support/test.h"

enum { NO_FLIP = -1, TRANSCRIPT_SIZE = 2 * (sizeof(hello) + sizeof(proof)) };

typedef struct {
    handshake connector, listener;
    int flip_at, moved; /* which byte of the whole exchange to change */
} meeting;

static void start(handshake *end, bool listening, const char *query, uint8_t key, uint8_t nonce)
{
    msg_options options = options_default;
    assert_ok(options_parse(query, USE_LINK, TW_TCP, &options));
    options.key[0] = key;
    options.keyed = key != 0;
    hello own = hello_from_options(&options);
    own.nonce[0] = nonce;
    handshake_start(end, listening, &own, options.key);
}

/* One byte at a time, which is the worst that a stream can do. */
static int carry(meeting *self, handshake *from, handshake *to)
{
    void *buffer;
    while (from->output_size && handshake_input(to, &buffer)) {
        *(char *)buffer = (char)(*from->output++ ^ (self->moved++ == self->flip_at));
        from->output_size--;
        TRY(handshake_read(to, 1));
    }
    return 0;
}

static int meet(meeting *self, verdict decision)
{
    for (int round = 0; round < 2; round++) {
        TRY(carry(self, &self->connector, &self->listener));
        if (self->listener.state == HANDSHAKE_JUDGING)
            handshake_judge(&self->listener, decision);
        TRY(carry(self, &self->listener, &self->connector));
    }
    return self->connector.state == HANDSHAKE_AGREED ? 0 : -EAGAIN;
}

static void prepare(meeting *self, const char *connector, uint8_t connector_key, const char *listener,
                    uint8_t listener_key)
{
    *self = (meeting){.flip_at = NO_FLIP};
    start(&self->connector, false, connector, connector_key, 1);
    start(&self->listener, true, listener, listener_key, 2);
}

static void both_ends_reach_the_same_terms(void **state)
{
    (void)state;
    static const struct {
        const char *connector, *listener;
        int64_t max_msg, ring_size, resume_s;
    } rows[] = {
        {"", "", 64 << 10, 256 << 10, 0},
        {"max_msg=16M&resume=2s", "", 64 << 10, 256 << 10, 2},
        {"max_msg=16M&resume=2s", "max_msg=16M&resume=1s", 16 << 20, 64 << 20, 1},
        {"max_msg=1&resume=2s", "resume=0", 1, 64 << 10, 0},
        {"buffer=3M&alt=127.0.0.1:1", "buffer=1G", 64 << 10, 4 << 20, 5},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        meeting self;
        prepare(&self, rows[i].connector, 7, rows[i].listener, 7);
        assert_ok(meet(&self, VERDICT_NEW));
        for (int end = 0; end < 2; end++) {
            link_terms terms = handshake_terms(end ? &self.listener : &self.connector);
            assert_int_equal(terms.max_msg, rows[i].max_msg);
            assert_int_equal(terms.ring_size, rows[i].ring_size);
            assert_int_equal(terms.resume_ns, rows[i].resume_s * NS_PER_S);
        }
    }
}

static void a_wrong_or_missing_key_is_refused_on_a_resume_too(void **state)
{
    (void)state;
    static const uint8_t keys[][2] = {{1, 2}, {0, 1}, {1, 0}};
    for (size_t i = 0; i < 2 * COUNT_OF(keys); i++) {
        meeting self;
        prepare(&self, "", keys[i / 2][0], "", keys[i / 2][1]);
        self.connector.own.resuming = i % 2;
        assert_int_equal(meet(&self, VERDICT_KNOWN), -EACCES);
        assert_int_equal(self.listener.state, HANDSHAKE_REFUSED);
        assert_memory_equal(self.listener.own_proof.mac, (uint8_t[PROOF_SIZE]){0}, PROOF_SIZE);
    }
}

static void a_change_to_any_byte_is_noticed(void **state)
{
    (void)state;
    for (int at = 0; at <= TRANSCRIPT_SIZE; at++) {
        meeting self;
        prepare(&self, "", 7, "", 7);
        self.flip_at = at;
        assert_int_equal(meet(&self, VERDICT_KNOWN) == 0, at == TRANSCRIPT_SIZE);
    }
}

static void a_recorded_proof_is_no_use_again(void **state)
{
    (void)state;
    meeting first, second;
    prepare(&first, "", 7, "", 7);
    assert_ok(meet(&first, VERDICT_NEW));
    prepare(&second, "", 7, "", 7);
    second.listener.own.nonce[0]++;
    assert_ok(carry(&second, &second.connector, &second.listener));
    assert_ok(carry(&second, &second.listener, &second.connector));
    second.connector.own_proof = first.connector.own_proof;
    assert_ok(carry(&second, &second.connector, &second.listener));
    assert_int_equal(second.listener.verdict, VERDICT_WRONG_KEY);
}

static void a_newer_peer_is_accepted_only_if_it_still_speaks_this_version(void **state)
{
    (void)state;
    meeting self;
    for (uint16_t oldest = 1; oldest <= 2; oldest++) {
        prepare(&self, "", 0, "", 0);
        self.listener.own.version_min = oldest;
        self.listener.own.version_max = 3;
        self.listener.own.features |= 0x8000;
        assert_int_equal(meet(&self, VERDICT_NEW), oldest == 1 ? 0 : -EPROTO);
    }
    assert_error_has("versions 2 to 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ends_reach_the_same_terms),
        cmocka_unit_test(a_wrong_or_missing_key_is_refused_on_a_resume_too),
        cmocka_unit_test(a_change_to_any_byte_is_noticed),
        cmocka_unit_test(a_recorded_proof_is_no_use_again),
        cmocka_unit_test(a_newer_peer_is_accepted_only_if_it_still_speaks_this_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
