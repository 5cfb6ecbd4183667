#include "base/clock.h"
#include "msg/session/handshake.h"
#include "support/test.h"

enum { NO_FLIP = -1, TRANSCRIPT_SIZE = 2 * (sizeof(hello) + sizeof(proof)) };

typedef struct {
    handshake connector, listener;
    msg_options options[2];
    int flip_at, moved; /* which byte of the whole exchange to change */
} meeting;

static void start(meeting *self, bool listening, const char *query, uint8_t key)
{
    msg_options *options = &self->options[listening];
    *options = options_default;
    assert_ok(options_parse(query, USE_LINK, TW_TCP, options));
    options->key[0] = key;
    options->keyed = key != 0;
    hello own = hello_from_options(options);
    own.nonce[0] = 1 + listening;
    handshake_start(listening ? &self->listener : &self->connector, listening, TW_TCP, &own, options);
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
    start(self, false, connector, connector_key);
    start(self, true, listener, listener_key);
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
    for (int oldest = PROTOCOL_VERSION; oldest <= PROTOCOL_VERSION + 1; oldest++) {
        prepare(&self, "", 0, "", 0);
        self.listener.own.version_min = (uint16_t)oldest;
        self.listener.own.version_max = 9;
        self.listener.own.features |= 0x8000;
        assert_int_equal(meet(&self, VERDICT_NEW), oldest == PROTOCOL_VERSION ? 0 : -EPROTO);
    }
    assert_error_has(" to 9, and this end");
}

static void the_short_hello_of_the_first_release_is_refused_at_both_ends(void **state)
{
    (void)state;
    for (int old_one_listens = 0; old_one_listens < 2; old_one_listens++) {
        meeting self;
        prepare(&self, "", 7, "", 7);
        handshake *old = old_one_listens ? &self.listener : &self.connector;
        old->own.version_min = old->own.version_max = 1;
        self.connector.output_size = old_one_listens ? sizeof(hello) : HELLO_SIZE_MIN;
        assert_ok(carry(&self, &self.connector, &self.listener));
        assert_int_equal(self.listener.output_size, sizeof(hello));
        self.listener.output_size = HELLO_SIZE_MIN;
        if (old_one_listens)
            assert_int_equal(carry(&self, &self.listener, &self.connector), -EPROTO);
        else
            assert_int_equal(self.listener.state, HANDSHAKE_REFUSED);
        assert_error_has("versions 1 to 1");
    }
}

/* With the same key and the same hellos, only the ends' own secrets differ, and those never cross the path. */
static void knowing_the_key_and_the_hellos_gives_neither_the_proof_nor_the_keys(void **state)
{
    (void)state;
    meeting real, guessed;
    seal_keys keys[3];
    prepare(&real, "", 7, "", 7);
    prepare(&guessed, "", 7, "", 7);
    assert_ok(carry(&real, &real.connector, &real.listener));
    handshake listener = real.listener;
    guessed.connector.output_size = 0;
    assert_ok(carry(&guessed, &listener, &guessed.connector));
    assert_ok(meet(&real, VERDICT_NEW));
    assert_memory_not_equal(real.connector.own_proof.mac, guessed.connector.own_proof.mac, PROOF_SIZE);
    assert_true(handshake_take_keys(&real.connector, &keys[0]) && handshake_take_keys(&real.listener, &keys[1]));
    assert_true(handshake_take_keys(&guessed.connector, &keys[2]));
    assert_memory_equal(keys[0].sending, keys[1].receiving, KEY_SIZE);
    assert_memory_not_equal(keys[0].sending, keys[0].receiving, KEY_SIZE);
    assert_memory_not_equal(keys[0].sending, keys[2].sending, KEY_SIZE);
}

static void a_share_that_would_fix_the_result_is_refused(void **state)
{
    (void)state;
    meeting self;
    prepare(&self, "", 7, "", 7);
    assert_ok(carry(&self, &self.connector, &self.listener));
    memset(self.listener.own.share, 0, SHARE_SIZE);
    assert_int_equal(carry(&self, &self.listener, &self.connector), -EPROTO);
    assert_int_equal(self.connector.output_size, 0);
}

static void aes_is_used_only_if_both_ends_have_it(void **state)
{
    (void)state;
    meeting self;
    seal_keys keys[2];
    prepare(&self, "", 7, "", 7);
    self.connector.own.features |= FEATURE_AES;
    self.listener.own.features &= (uint16_t)~FEATURE_AES;
    assert_ok(meet(&self, VERDICT_NEW));
    assert_true(handshake_take_keys(&self.connector, &keys[0]) && handshake_take_keys(&self.listener, &keys[1]));
    assert_false(keys[0].aes || keys[1].aes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ends_reach_the_same_terms),
        cmocka_unit_test(a_wrong_or_missing_key_is_refused_on_a_resume_too),
        cmocka_unit_test(a_change_to_any_byte_is_noticed),
        cmocka_unit_test(a_recorded_proof_is_no_use_again),
        cmocka_unit_test(a_newer_peer_is_accepted_only_if_it_still_speaks_this_version),
        cmocka_unit_test(the_short_hello_of_the_first_release_is_refused_at_both_ends),
        cmocka_unit_test(knowing_the_key_and_the_hellos_gives_neither_the_proof_nor_the_keys),
        cmocka_unit_test(a_share_that_would_fix_the_result_is_refused),
        cmocka_unit_test(aes_is_used_only_if_both_ends_have_it),
    };
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
