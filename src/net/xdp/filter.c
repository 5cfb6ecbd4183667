/* The program is short enough to write as instructions, which spares the build a compiler for BPF. */
#include "net/xdp/filter.h"

#include <bpf/bpf.h>
#include <linux/if_link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "net/stack/packet.h"

enum { TABLE_SIZE = DEVICE_FLOWS_MAX * sizeof(uint64_t), STEPS_MAX = 2 * DEVICE_FLOWS_MAX + 32 };
enum { RESULT = BPF_REG_0, FIRST = BPF_REG_1, SECOND = BPF_REG_2, THIRD = BPF_REG_3, FLOW = BPF_REG_4 };
enum { WORD = BPF_REG_5, CONTEXT = BPF_REG_6, FRAME = BPF_REG_7 };

typedef struct {
    struct bpf_insn steps[STEPS_MAX];
    int count;
} program;

static void add(program *self, int code, int to, int from, size_t offset, int value)
{
    self->steps[self->count++] = (struct bpf_insn){.code = (uint8_t)code,
                                                   .dst_reg = (unsigned)to & 15U,
                                                   .src_reg = (unsigned)from & 15U,
                                                   .off = (int16_t)offset,
                                                   .imm = value};
}

static void load(program *self, int size, int to, int from, size_t offset)
{
    add(self, BPF_LDX | BPF_MEM | size, to, from, offset, 0);
}

static void load_map(program *self, int to, int kind, int fd)
{
    add(self, BPF_DW | BPF_IMM, to, kind, 0, fd); /* of the class BPF_LD, which is 0 */
    add(self, 0, 0, 0, 0, 0);
}

static void compute(program *self, int operation, int to, int value)
{
    add(self, BPF_ALU64 | operation, to, 0, 0, value);
}

static void combine(program *self, int operation, int to, int from)
{
    add(self, BPF_ALU64 | BPF_X | operation, to, from, 0, 0);
}

static void jump_on_field(program *self, int size, size_t offset, int test, int value)
{
    load(self, size, WORD, FRAME, offset);
    add(self, BPF_JMP | test, WORD, 0, 0, value);
}

static void add_to_flow(program *self, int size, size_t offset, int shift)
{
    load(self, size, WORD, FRAME, offset);
    compute(self, BPF_LSH, WORD, shift);
    combine(self, BPF_OR, FLOW, WORD);
}

/* Makes the jumps from `first` up to `end` lead to the next step. */
static void land(program *self, int first, int end)
{
    for (int i = first; i < end; i++)
        if (BPF_CLASS(self->steps[i].code) == BPF_JMP)
            self->steps[i].off = (int16_t)(self->count - i - 1);
}

/* It is flow_of_frame, and then a search. Groups have the first slots, so a tick is found soonest. */
static void write_program(program *self, const xdp_filter *filter)
{
    combine(self, BPF_MOV, CONTEXT, FIRST);
    load(self, BPF_W, FRAME, CONTEXT, offsetof(struct xdp_md, data));
    load(self, BPF_W, THIRD, CONTEXT, offsetof(struct xdp_md, data_end));
    combine(self, BPF_MOV, WORD, FRAME);
    compute(self, BPF_ADD, WORD, sizeof(udp_frame));
    add(self, BPF_JMP | BPF_X | BPF_JGT, WORD, THIRD, 0, 0);
    jump_on_field(self, BPF_H, offsetof(udp_frame, ethernet.type), BPF_JNE, htons(ETHERNET_IPV4));
    jump_on_field(self, BPF_B, offsetof(udp_frame, ip.version), BPF_JNE, IPV4_PLAIN);
    jump_on_field(self, BPF_H, offsetof(udp_frame, ip.fragment), BPF_JSET, htons(IPV4_FRAGMENT_BITS));
    load(self, BPF_W, FLOW, FRAME, offsetof(udp_frame, ip.to));
    add_to_flow(self, BPF_H, offsetof(udp_frame, to_port), 32);
    add_to_flow(self, BPF_B, offsetof(udp_frame, ip.protocol), 48);
    add(self, BPF_JMP | BPF_JEQ, FLOW, 0, 0, 0);

    int search = self->count;
    load_map(self, FIRST, BPF_PSEUDO_MAP_VALUE, filter->table);
    for (size_t slot = 0; slot < DEVICE_FLOWS_MAX; slot++) {
        load(self, BPF_DW, WORD, FIRST, slot * sizeof(uint64_t));
        add(self, BPF_JMP | BPF_X | BPF_JEQ, WORD, FLOW, 0, 0);
    }

    int passing = self->count;
    land(self, 0, search);
    compute(self, BPF_MOV, RESULT, XDP_PASS);
    add(self, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);

    land(self, search, passing);
    load_map(self, FIRST, BPF_PSEUDO_MAP_FD, filter->sockets);
    load(self, BPF_W, SECOND, CONTEXT, offsetof(struct xdp_md, rx_queue_index));
    compute(self, BPF_MOV, THIRD, XDP_PASS); /* if that queue has no socket */
    add(self, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_redirect_map);
    add(self, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static int refusal(const char *what)
{
    if (errno == EPERM)
        return error_set(-EPERM, "cannot %s: AF_XDP needs CAP_NET_ADMIN, CAP_NET_RAW, CAP_BPF and CAP_PERFMON", what);
    return error_errno("cannot %s, which needs Linux 5.9 with AF_XDP", what);
}

static int attach(xdp_filter *self, int interface, bool is_generic)
{
    struct bpf_link_create_opts how = {.sz = sizeof how, .flags = is_generic ? XDP_FLAGS_SKB_MODE : XDP_FLAGS_DRV_MODE};
    self->link = bpf_link_create(self->program, interface, BPF_XDP, &how);
    if (self->link >= 0)
        return 0;
    if (errno == EBUSY || errno == EEXIST)
        return error_set(-EBUSY, "it already has an XDP program: an interface serves one process");
    if (errno == EOPNOTSUPP && !is_generic)
        return error_set(-ENOTSUP, "its driver has no XDP; 'xdp_mode = generic' works with any, more slowly");
    return refusal("attach an XDP program");
}

int filter_open(xdp_filter *self, int interface, unsigned queues, bool is_generic)
{
    *self = (xdp_filter){.sockets = -1, .table = -1, .program = -1, .link = -1};
    struct bpf_map_create_opts shared = {.sz = sizeof shared, .map_flags = BPF_F_MMAPABLE};
    if ((self->sockets = bpf_map_create(BPF_MAP_TYPE_XSKMAP, "tickwire_queues", 4, 4, queues, NULL)) < 0 ||
        (self->table = bpf_map_create(BPF_MAP_TYPE_ARRAY, "tickwire_flows", 4, TABLE_SIZE, 1, &shared)) < 0)
        return refusal("make a BPF map");
    void *flows = mmap(NULL, TABLE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, self->table, 0);
    if (flows == MAP_FAILED)
        return refusal("map a BPF map");
    self->flows = flows;
    program code = {0};
    write_program(&code, self);
    self->program = bpf_prog_load(BPF_PROG_TYPE_XDP, "tickwire", "Apache-2.0", code.steps, (size_t)code.count, NULL);
    return self->program < 0 ? refusal("load an XDP program") : attach(self, interface, is_generic);
}

void filter_close(xdp_filter *self)
{
    const int descriptors[] = {self->link, self->program, self->table, self->sockets};
    if (self->flows)
        munmap(self->flows, TABLE_SIZE);
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}
