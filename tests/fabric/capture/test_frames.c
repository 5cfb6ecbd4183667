/* Frames that are cut short or damaged are counted, and never read past their end. */
#include <pcap/dlt.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/text/json.h"
#include "fabric/capture/capture.h"
#include "support/test.h"

#define MACS "020000000001020000000002"
#define IPV4(protocol) "456a01000007400040" protocol "00000a0000010a000002"
#define IPV6(next) "66a000000100" next "40fd000000000000000000000000000001fd000000000000000000000000000002"
#define UDP "c00012b700ec0000"
#define BTH(opcode) opcode "00ffff0000000180000005"

/* Each is as long as the headers that it needs. */
static const struct {
    int link_type;
    frame_kind kind;
    const char *hex;
} samples[] = {
    {DLT_EN10MB, FRAME_RDMA, MACS "0800" IPV4("11") UDP BTH("04")},
    {DLT_EN10MB, FRAME_RDMA, MACS "0800" IPV4("11") UDP BTH("64")},
    {DLT_EN10MB, FRAME_RDMA, MACS "810060640800" IPV4("11") UDP BTH("11") "60000001"},
    {DLT_EN10MB, FRAME_RDMA, MACS "86dd" IPV6("00") "1100000000000000" UDP BTH("04")},
    {DLT_EN10MB, FRAME_RDMA, MACS "8915" IPV6("1b") BTH("0c") "00000000000000000000000000002000"},
    {DLT_EN10MB, FRAME_TCP, MACS "0800" IPV4("06") "1000200000000001000000015010ffff00000000"},
    {DLT_EN10MB, FRAME_PFC, MACS "880801010008000000000000ffff0000000000000000"},
    {DLT_EN10MB, FRAME_DCBX, MACS "88ccfe060080c20b0434"},
    {DLT_RAW, FRAME_RDMA, IPV4("11") UDP BTH("81")},
    {DLT_INFINIBAND, FRAME_RDMA, "0003000100070002" IPV6("1b") BTH("0a")},
    {DLT_ERF, FRAME_RDMA,
     "00000000010000009504004000000020"
     "0100000000000000"
     "0002000100070002" BTH("04")},
};

enum { FRAME_MAX = 256 };

static size_t sample_bytes(size_t index, uint8_t out[FRAME_MAX])
{
    size_t size = 0;
    for (const char *at = samples[index].hex; *at; at += 2)
        out[size++] = (uint8_t)strtoul((char[]){at[0], at[1], 0}, NULL, 16);
    return size;
}

/* The copy is exactly as long as the frame, so that the sanitizer sees any read beyond it. */
static frame_kind add_exactly(capture *self, int link_type, const uint8_t *bytes, size_t size)
{
    uint8_t *copy = malloc(MAX(size, 1));
    assert_non_null(copy);
    memcpy(copy, bytes, size);
    frame seen;
    frame_decode(&seen, link_type, copy, size, FRAME_MAX, (int64_t)self->frames);
    assert_ok(capture_add(self, &seen));
    free(copy);
    return seen.kind;
}

static int set_up(void **state)
{
    return (*state = calloc(1, sizeof(capture))) ? 0 : -1;
}

static int tear_down(void **state)
{
    capture_free(*state);
    free(*state);
    return 0;
}

static void a_frame_is_known_only_once_its_headers_are_whole(void **state)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        uint8_t bytes[FRAME_MAX];
        size_t size = sample_bytes(i, bytes);
        assert_int_equal(add_exactly(*state, samples[i].link_type, bytes, size), samples[i].kind);
        while (size--)
            assert_in_set(add_exactly(*state, samples[i].link_type, bytes, size),
                          ((LargestIntegralType[]){FRAME_SHORT, FRAME_OTHER}), 2);
    }
}

static void damaged_frames_are_counted_and_reported(void **state)
{
    enum { ROUNDS = 20000 };
    static const char *const payloads[] = {"", "TICKWIRE", "MPA ID Req Frame", "TWF\1\2"};
    capture *self = *state;
    random_source random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t bytes[FRAME_MAX] = {0};
        size_t index = random_below(&random, COUNT_OF(samples)), size = sample_bytes(index, bytes);
        const char *payload = payloads[random_below(&random, COUNT_OF(payloads))];
        memcpy(bytes + size, payload, strlen(payload) + 1);
        size += random_below(&random, 100);
        for (uint64_t flips = random_below(&random, 4); flips > 0; flips--)
            bytes[random_below(&random, size)] = (uint8_t)random_next(&random);
        add_exactly(self, samples[index].link_type, bytes, size);
    }
    capture_finish(self);
    findings found = {0};
    capture_judge(self, "damaged", &found);
    json_t *document = capture_json(self, &found);
    assert_int_equal(json_integer_value(json_object_get(document, "frames")), ROUNDS);
    assert_true(self->short_frames > 0 && self->own_frames > 0 && findings_failed(&found));
    json_decref(document);
    findings_free(&found);
}

static void flows_past_the_limit_are_refused(void **state)
{
    frame seen = {.kind = FRAME_RDMA, .carrier = CARRIER_ROCE_V2, .dscp = -1, .priority = -1};
    for (; seen.qp < FLOWS_MAX; seen.qp++)
        assert_ok(capture_add(*state, &seen));
    assert_int_equal(capture_add(*state, &seen), -E2BIG);
    assert_error_has("more than 100000 flows");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_frame_is_known_only_once_its_headers_are_whole, set_up, tear_down),
        cmocka_unit_test_setup_teardown(damaged_frames_are_counted_and_reported, set_up, tear_down),
        cmocka_unit_test_setup_teardown(flows_past_the_limit_are_refused, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
