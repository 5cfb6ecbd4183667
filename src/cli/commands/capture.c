/* tickwire capture: loss, congestion and delay in a packet capture. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text/json.h"
#include "cli/cli.h"
#include "fabric/capture/capture.h"

static void print_frame(uint64_t number, const frame *seen)
{
    if (seen->kind == FRAME_RDMA)
        printf("%" PRIu64 "\t%s\t0x%02x\t0x%06x\t%u\n", number, carrier_name(seen->carrier), seen->opcode, seen->qp,
               seen->psn);
}

static int read_and_print(capture *self, findings *found, const cli_args *args)
{
    bool lists_frames = cli_has(args, "frames");
    if (lists_frames && cli_has(args, "json"))
        return error_set(-EINVAL, "--frames prints lines of text, so it cannot go with --json");
    TRY(capture_read(self, args->operands[0], lists_frames ? print_frame : NULL));
    capture_judge(self, args->operands[0], found);
    if (cli_has(args, "json"))
        return json_print(stdout, capture_json(self, found));
    if (!lists_frames)
        TRY(capture_print(stdout, self));
    return findings_print(lists_frames ? stderr : stdout, found);
}

static int run(const cli_args *args)
{
    capture *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory to read a capture");
    findings found = {0};
    int result = read_and_print(self, &found, args);
    if (result >= 0)
        result = findings_failed(&found) ? STATUS_CHECK_FAILED : STATUS_OK;
    findings_free(&found);
    capture_free(self);
    free(self);
    return result;
}

const cli_command capture_command = {
    .name = "capture",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Find loss, congestion and slow answers in a capture of RDMA traffic",
    .details = "FILE is pcap or pcapng, gzipped or not, or - for standard input. It may hold InfiniBand, RoCE v1,\n"
               "RoCE v2, iWARP, and Tickwire's own links and feeds. Capture offloaded traffic on the RDMA device:\n"
               "tcpdump -i mlx5_0 -s 256 -w roce.pcap",
    .example = "tickwire capture roce.pcap",
    .options =
        (const cli_option[]){
            {.name = "frames", .help = "list each RDMA frame instead: number, transport, opcode, QP and PSN"},
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
