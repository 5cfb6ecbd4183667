/* Streams a capture file through libpcap. */
#include <fcntl.h>
#include <limits.h>
#include <pcap/pcap.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "fabric/capture/capture.h"

enum { READ_BUFFER_SIZE = 128 << 10 };

/* zlib passes a file that is not compressed straight through. */
static ssize_t source_read(void *source, char *buffer, size_t size)
{
    int got = gzread(source, buffer, (unsigned)MIN(size, INT_MAX)), code = Z_ERRNO;
    if (got < 0)
        gzerror(source, &code);
    if (code != Z_ERRNO)
        errno = EBADMSG;
    return got;
}

static int source_close(void *source)
{
    return gzclose(source) == Z_OK ? 0 : EOF;
}

static int source_open(const char *path, FILE **out)
{
    int descriptor = path[0] == '-' && !path[1] ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_errno("cannot open it");
    gzFile source = gzdopen(descriptor, "rb");
    if (source &&
        (*out = fopencookie(source, "r", (cookie_io_functions_t){.read = source_read, .close = source_close})))
        return 0;
    if (source)
        gzclose(source);
    else
        close(descriptor);
    return error_set(-ENOMEM, "not enough memory to open it");
}

/* A damaged file may hold any time at all, and differences of times must not overflow. */
static int64_t record_time_ns(const struct pcap_pkthdr *record)
{
    return (int64_t)(uint32_t)record->ts.tv_sec * NS_PER_S + (uint32_t)record->ts.tv_usec;
}

static int read_frames(capture *self, pcap_t *file, capture_watcher *watch)
{
    int link_type = pcap_datalink(file), result;
    if (!frame_reads_link(link_type))
        return error_set(-ENOTSUP,
                         "its link type is %s; only Ethernet, InfiniBand, ERF, Linux cooked and raw IP are read",
                         pcap_datalink_val_to_description_or_dlt(link_type));
    struct pcap_pkthdr *record;
    const u_char *bytes;
    while ((result = pcap_next_ex(file, &record, &bytes)) == 1) {
        frame seen;
        frame_decode(&seen, link_type, bytes, record->caplen, record->len, record_time_ns(record));
        if ((result = capture_add(self, &seen)) < 0)
            return error_wrap(result, "frame %llu", (unsigned long long)self->frames);
        if (watch)
            watch(self->frames, &seen);
    }
    if (result == PCAP_ERROR) {
        snprintf(self->stop_reason, sizeof self->stop_reason, "%s", pcap_geterr(file));
        self->is_cut_off = feof(pcap_file(file));
    }
    capture_finish(self);
    return 0;
}

static int read_file(capture *self, const char *path, capture_watcher *watch, char *buffer)
{
    FILE *stream = NULL;
    TRY(source_open(path, &stream));
    setvbuf(stream, buffer, _IOFBF, READ_BUFFER_SIZE);
    __fsetlocking(stream, FSETLOCKING_BYCALLER);
    char reason[PCAP_ERRBUF_SIZE];
    pcap_t *file = pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, reason);
    if (!file) {
        fclose(stream);
        return error_set(-EINVAL, "not a pcap or pcapng file: %s", reason);
    }
    int result = read_frames(self, file, watch);
    pcap_close(file);
    return result;
}

int capture_read(capture *self, const char *path, capture_watcher *watch)
{
    char *buffer = malloc(READ_BUFFER_SIZE);
    int result = buffer ? read_file(self, path, watch, buffer) : error_set(-ENOMEM, "not enough memory to read it");
    free(buffer);
    return result < 0 ? error_wrap(result, "%s", path) : 0;
}
