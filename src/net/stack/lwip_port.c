/*
 * A packaged lwIP is built for threads and malloc. It calls its own memory and lock functions by their dynamic symbols,
 * and the module comes before it in the search, so the exported functions here take their place.
 */
#include "net/stack/lwip_port.h"

#include <lwip/init.h>
#include <lwip/ip4.h>
#include <lwip/sys.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/memory.h"
#include "net/stack/stack.h"

/* A block holds a whole segment. There are enough for the full send queues of eight connections. */
enum { BLOCK_SIZE = 27 * CACHE_LINE, BLOCKS = 8 * 2 * TCP_SND_QUEUELEN };

typedef union block {
    union block *next;
    char bytes[BLOCK_SIZE];
} block;

static block *blocks, *free_blocks;
static struct netif wire;
static uint32_t sequence_offset;

EXPORTED void *mem_malloc(mem_size_t size)
{
    block *taken = free_blocks;
    if (UNLIKELY(!taken || size > BLOCK_SIZE))
        return malloc(size);
    free_blocks = taken->next;
    return taken;
}

EXPORTED void mem_free(void *mem)
{
    if (UNLIKELY((uintptr_t)mem - (uintptr_t)blocks >= BLOCKS * sizeof(block))) {
        free(mem); // NOLINT(clang-analyzer-unix.Malloc): it cannot tell the two kinds apart
        return;
    }
    ((block *)mem)->next = free_blocks; // NOLINT(clang-analyzer-unix.Malloc)
    free_blocks = mem;
}

EXPORTED sys_prot_t sys_arch_protect(void)
{
    return 0;
}

EXPORTED void sys_arch_unprotect(sys_prot_t pval)
{
    (void)pval;
}

/* lwIP's own starts at 6510. This cannot be guessed, and rises with time, so a peer in TIME-WAIT takes the new SYN. */
EXPORTED u32_t tcp_next_iss(struct tcp_pcb *pcb)
{
    (void)pcb;
    return sequence_offset + (uint32_t)(clock_now_ns() / 64);
}

static err_t start_wire(struct netif *added)
{
    added->flags = NETIF_FLAG_LINK_UP;
    return ERR_OK;
}

int lwip_port_start(netif_output_fn output, unsigned mtu)
{
    if (!blocks) {
        if (getrandom(&sequence_offset, sizeof sequence_offset, 0) < 0)
            return error_errno("cannot get random bytes");
        if (!(blocks = memory_map(BLOCKS * sizeof(block), "TCP segments")))
            return -ENOMEM;
        for (size_t i = BLOCKS; i-- > 0;)
            mem_free(&blocks[i]);
        lwip_init();
        const ip4_addr_t some = {htonl(IPADDR_LOOPBACK)}, mask = {IPADDR_BROADCAST}; /* With none it would not route. */
        netif_add(&wire, &some, &mask, IP4_ADDR_ANY4, NULL, start_wire, ip4_input);
        netif_set_default(&wire);
        wire.flags |= NETIF_FLAG_UP;
    }
    wire.output = output;
    wire.mtu = (u16_t)mtu;
    return 0;
}

/* The kernel does the routing, so lwIP has one interface, whose address is whichever a segment came to. */
void lwip_port_input(const tcp_frame *frame, size_t size)
{
    u16_t length = (u16_t)(MIN(size, FRAME_MAX) - sizeof frame->ethernet);
    struct pbuf *packet = pbuf_alloc(PBUF_RAW, length, PBUF_RAM);
    if (!packet)
        return;
    memcpy(packet->payload, (const char *)frame + sizeof frame->ethernet, length);
    ip_2_ip4(&wire.ip_addr)->addr = frame->ip.to;
    ip4_input(packet, &wire);
}

struct tcp_pcb *lwip_port_find(uint16_t local_port)
{
    for (struct tcp_pcb *each = tcp_active_pcbs; each; each = each->next)
        if (each->local_port == ntohs(local_port))
            return each;
    for (struct tcp_pcb *each = tcp_tw_pcbs; each; each = each->next)
        if (each->local_port == ntohs(local_port)) {
            tcp_abort(each);
            break;
        }
    return NULL;
}
