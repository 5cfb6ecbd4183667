/* soak_replica_state FOLDER prints one core's last record, and the size and checksum of the state that it adds up to.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/crc32c.h"
#include "base/error.h"
#include "base/file.h"
#include "trade/tools/journal/journals.h"

typedef struct {
    uint64_t size;
    uint32_t crc;
} checksum;

static int add_bytes(void *context, const void *data, size_t size)
{
    checksum *sum = context;
    sum->size += size;
    sum->crc = crc32c(sum->crc, data, size);
    return 0;
}

static int print_state(const char *folder, partition_state *state)
{
    journal_place place;
    checksum sum = {0};
    TRY(path_format(place.folder, "%s", folder));
    TRY(journal_replay(&place, BUS_READ_STATE, state, NULL, NULL));
    TRY(core_save(partition_core(state), add_bytes, &sum));
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
        const venue_machine *venue = partition_venue(state, (uint8_t)exchange);
        if (!venue)
            continue;
        void *bytes = malloc(venue_save_size(venue));
        if (!bytes)
            return error_set(-ENOMEM, "not enough memory");
        venue_save(venue, bytes);
        add_bytes(&sum, bytes, venue_save_size(venue));
        free(bytes);
    }
    printf("record %" PRIu64 ", %" PRIu64 " bytes of state with checksum %08" PRIx32 "\n",
           MAX(place.summary.last, place.summary.snapshot), sum.size, sum.crc);
    return 0;
}

int main(int count, char **words)
{
    partition_state *state = NULL;
    int result = count == 2 ? partition_create(NULL, &state) : error_set(-EINVAL, "usage: soak_replica_state FOLDER");
    if (result == 0)
        result = print_state(words[1], state);
    if (result < 0)
        fprintf(stderr, "soak_replica_state: %s\n", error_text());
    partition_destroy(state);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
