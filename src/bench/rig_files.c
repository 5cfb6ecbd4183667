/* The rig's cluster file, keys, contracts, accounts and positions. */
#include <sodium.h>
#include <stdlib.h>

#include "base/address.h"
#include "base/error.h"
#include "base/file.h"
#include "base/random.h"
#include "bench/rig.h"

enum { POPULAR_CONTRACTS = 10, MONTHS = 12 };

void rig_symbol(unsigned contract, char symbol[TW_SYMBOL_SIZE])
{
    unsigned product = contract / MONTHS;
    memset(symbol, 0, TW_SYMBOL_SIZE);
    snprintf(symbol, TW_SYMBOL_SIZE, "q%c%c25%02u", 'a' + product / 26, 'a' + product % 26, 1 + contract % MONTHS);
}

static void write_instruments(const rig *self, FILE *out)
{
    (void)self;
    fprintf(out, "symbol,exchange,multiplier,price_tick,margin,open_fee,pre_settle\n");
    for (unsigned contract = 0; contract < RIG_CONTRACTS; contract++) {
        char symbol[TW_SYMBOL_SIZE];
        rig_symbol(contract, symbol);
        fprintf(out, "%s,SHFE,10,1,0.1,1,%d\n", symbol, (int)(RIG_PRICE / TW_PRICE_SCALE));
    }
}

static void write_accounts(const rig *self, FILE *out)
{
    fprintf(out, "id,cash,secret\n" RIG_TIMED_ACCOUNT ",100000000,%s\n" RIG_OTHER_ACCOUNT ",100000000,%s\n",
            self->secret, self->secret);
    for (unsigned holder = 0; holder < self->shape.holders; holder++)
        fprintf(out, "H%u,1000000,%s\n", holder, self->secret);
}

static void write_position(FILE *out, const char *account, uint64_t contract)
{
    char symbol[TW_SYMBOL_SIZE];
    rig_symbol((unsigned)contract, symbol);
    fprintf(out, "%s,%s,long,2,%d\n", account, symbol, (int)(RIG_PRICE / TW_PRICE_SCALE));
}

/* Each holds one of a few popular contracts, and two of the rest. */
static void write_positions(const rig *self, FILE *out)
{
    const unsigned half = (RIG_CONTRACTS - POPULAR_CONTRACTS) / 2;
    random_source random = {1};
    fprintf(out, "account,symbol,side,lots,price\n");
    for (unsigned contract = 0; contract < RIG_WIDE_POSITIONS; contract++)
        write_position(out, RIG_OTHER_ACCOUNT, contract);
    for (unsigned holder = 0; holder <= self->shape.holders; holder++) {
        char account[ACCOUNT_ID_SIZE] = RIG_TIMED_ACCOUNT;
        if (holder < self->shape.holders)
            snprintf(account, sizeof account, "H%u", holder);
        write_position(out, account, random_below(&random, POPULAR_CONTRACTS));
        write_position(out, account, POPULAR_CONTRACTS + random_below(&random, half));
        write_position(out, account, POPULAR_CONTRACTS + half + random_below(&random, half));
    }
}

static void write_key(const rig *self, FILE *out)
{
    fprintf(out, "%s\n", self->secret);
}

/* The [feed] and the [exchange] are never started: the rig takes their places. */
static void write_cluster(const rig *self, FILE *out)
{
    const rig_shape *shape = &self->shape;
    const char *links = self->front;
    socket_address exchange = {.size = sizeof exchange.storage};
    getsockname(self->port_fd, (struct sockaddr *)&exchange.storage, &exchange.size);
    unsigned port = address_port(&exchange.storage);
    fprintf(out,
            "[cluster]\ndir = .\nkey_file = cluster.key\naccounts = accounts.csv\ninstruments = instruments.csv\n%s"
            "rules = check_hours=no\nfailure_timeout = 10s\n",
            shape->holders ? "positions = positions.csv\n" : "");
    for (unsigned i = 0; i < shape->cores; i++) {
        fprintf(out, "[process p%u]\nwait = spin\n", i);
        if (!shape->is_hosted && (i == 0 || self->processor_count > (int)shape->cores))
            fprintf(out, "cpu = %d\n", self->processors[self->processor_count - 1 - (int)i]);
        fprintf(out, "[core c%u]\nprocess = p%u\nlisten = %s-c%u\n", i, i, links, i);
        if (shape->cores > 1)
            fprintf(out, "replicate = %s-r%u\n", links, i);
    }
    /* They come first, where a choice by the file's order would take them. */
    if (shape->cores > 1 && !shape->is_spread)
        fprintf(out, "[front standby]\nprocess = p1\nlisten = %s-standby\n[gateway spare]\nprocess = p1\n", links);
    const char *placement = shape->is_spread ? "" : "process = p0\n";
    fprintf(out, "[front]\n%slisten = %s\n[gateway]\n%s", placement, links, placement);
    fprintf(out, "[venue]\naddress = 127.0.0.1:%u\n[process market]\n[feed]\nprocess = market\npublish = %s-ticks\n",
            port, links);
    fprintf(out, "[exchange]\nprocess = market\nlisten = 127.0.0.1:%u\ncontrol = %s-exchange\n", port, links);
}

static int write_file(rig *self, const char *name, void (*write_text)(const rig *self, FILE *out))
{
    TRY(path_format(self->file, "%s/%s", self->folder, name));
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return error_errno("cannot write %s", self->file);
    write_text(self, out);
    fclose(out);
    int result = file_create(self->file, text, size, 0600);
    free(text);
    return result;
}

int rig_write_files(rig *self)
{
    if (sodium_init() < 0)
        return error_set(-EIO, "libsodium cannot start");
    random_hex(self->secret);
    snprintf(self->front, sizeof self->front, "shm://rig-%08x", randombytes_random());
    socket_address exchange;
    TRY(address_resolve_host("127.0.0.1", &exchange));
    self->port_fd = address_reserve(&exchange);
    TRY(self->port_fd);
    TRY(write_file(self, "cluster.key", write_key));
    TRY(write_file(self, "instruments.csv", write_instruments));
    TRY(write_file(self, "accounts.csv", write_accounts));
    TRY(self->shape.holders ? write_file(self, "positions.csv", write_positions) : 0);
    return write_file(self, "cluster.ini", write_cluster);
}
