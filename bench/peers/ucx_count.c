/*
 * Prints what a 32-byte active message costs on UCX's rc_verbs, counted as tests/msg/rdma/count_instructions.c counts
 * ours. It is the loop of `ucx_perftest -t am_lat` with one thread at both ends, because the counting guest has one
 * processor, on which that program's two spinning processes would count each other's waiting.
 */
#include <stdio.h>

#include "bench/peers/uct_end.h"

enum { MESSAGES = 2048, ROUNDS = 3 };

uint64_t race_expected;

int main(void)
{
    static uct_end ends[2];
    static char message[RACE_STREAM_SIZE];
    for (int side = 0; side < 2; side++)
        uct_end_open(&ends[side], "rc_verbs", (const char *[]){NULL});
    for (int side = 0; side < 2; side++) {
        uct_end_connect(&ends[side], &ends[!side].address);
        uct_iface_progress_enable(ends[side].iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    }
    int64_t least_ns = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_ns = clock_now_ns();
        for (int count = 0; count < MESSAGES; count++) {
            race_expected = 0;
            uct_end_send_short(&ends[count & 1], message, sizeof message);
            uct_end_receive(&ends[!(count & 1)], 0);
        }
        int64_t spent_ns = clock_now_ns() - start_ns;
        least_ns = MIN(least_ns, spent_ns);
    }
    printf("{\"ucx\": %lld}\n", (long long)(least_ns / MESSAGES));
    return 0;
}
