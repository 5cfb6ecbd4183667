/* A packet capture, through the flow tracker and the judge. */
#include <pcap/pcap.h>

#include "fabric/capture/capture.h"
#include "fuzz/support/findings.h"

/* libpcap keeps frames in one large buffer, where a read past a frame's end would go unseen. So each is copied. */
int __real_pcap_next_ex(pcap_t *file, struct pcap_pkthdr **record, const u_char **bytes);
int __wrap_pcap_next_ex(pcap_t *file, struct pcap_pkthdr **record, const u_char **bytes)
{
    static u_char *copy;
    free(copy);
    copy = NULL;
    int result = __real_pcap_next_ex(file, record, bytes);
    if (result == 1) {
        REQUIRE(copy = malloc((*record)->caplen));
        *bytes = memcpy(copy, *bytes, (*record)->caplen);
    }
    return result;
}

void fuzz_one(fuzz_input input)
{
    capture *self = calloc(1, sizeof *self);
    REQUIRE(self);
    const char *path = fuzz_file("roce.pcap", input);
    if (SUCCEEDS(capture_read(self, path, NULL), path)) {
        REQUIRE(self->rdma_frames <= self->frames);
        findings found = {0};
        capture_judge(self, path, &found);
        REQUIRE(!*self->stop_reason || found.count);
        REQUIRE_OK(capture_print(fuzz_sink(), self));
        fuzz_check_json(capture_json(self, &found));
        fuzz_check_findings(&found);
    }
    capture_free(self);
    free(self);
}
