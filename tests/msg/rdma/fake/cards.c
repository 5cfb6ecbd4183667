/*
 * The fake provider's personalities. Each has the habits that its provider shows in rdma-core's source: what it does
 * with an inline size, and which of the newer calls it has. Depths come from firmware, so they are only typical.
 */
#include <string.h>

#include "model.h"

#define ROOMY .queue_depth = 32768, .cq_entries = 4194303
#define SLOW .control_us = 300

const fake_limits fake_tiny = {.name = "tiny", .queue_depth = 8, .cq_entries = 48, .inline_max = 100};
const fake_limits fake_roomy = {.name = "roomy", ROOMY, .inline_max = 256};

const fake_limits fake_cards[FAKE_CARD_COUNT] = {
    {"mlx5", ROOMY, SLOW, .vendor = 0x2c9, .inline_max = 828, .infiniband = true, .thread_domains = true,
     .extended_posts = true, .extended_polls = true, .wide_entries = true, .promises_order = true, .keeps_order = true},
    {"mlx4", SLOW, .queue_depth = 16351, .cq_entries = 4194303, .vendor = 0x2c9, .inline_max = 912, .infiniband = true,
     .extended_polls = true},
    {"bnxt_re", ROOMY, SLOW, .vendor = 0x14e4, .inline_max = 96, .inline_habit = REFUSES_WITH_NO_ERRNO},
    {"irdma", SLOW, .queue_depth = 4063, .cq_entries = 1048574, .vendor = 0x8086, .inline_max = 101,
     .extended_polls = true},
    {"hns", ROOMY, SLOW, .vendor = 0x19e5, .inline_max = 32, .inline_habit = GRANTS_LESS, .thread_domains = true,
     .extended_posts = true, .extended_polls = true},
    {"erdma", SLOW, .queue_depth = 8192, .cq_entries = 1048576, .vendor = 0x1ded, .inline_max = 96,
     .inline_habit = FAILS_AT_THE_POST, .no_datagrams = true},
};

fake_limits fake_card(const char *name)
{
    for (size_t at = 0; at < FAKE_CARD_COUNT; at++)
        if (strcmp(name, fake_cards[at].name) == 0)
            return fake_cards[at];
    fake_breach("a card is one of those in cards.c");
}
