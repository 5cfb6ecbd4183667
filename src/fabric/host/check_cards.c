/* Whether there is a card, the modules and device files that reach it, and its versions. */
#include <string.h>
#include <unistd.h>

#include "fabric/host/checks.h"

/* A module that is built into the kernel may be missing from /sys/module, so what it creates counts too. */
static void check_module(host *self, const char *name, bool is_evident, const char *cost)
{
    if (!is_evident && !tree_has_folder(&self->tree, TEXT("sys/module/%s", name)))
        FAIL("module_missing", name, TEXT("modprobe %s && echo %s >> /etc/modules-load.d/tickwire.conf", name, name),
             "The module is not loaded, so %s.", cost);
}

static void check_modules(host *self)
{
    if (!tree_has_folder(&self->tree, "sys/module")) {
        host_unknown(self, "modules", "sys/module");
        return;
    }
    bool needs_ipoib = false;
    FOR_EACH_PORT (port)
        needs_ipoib |= port->is_infiniband && !port->shown.interface[0];
    check_module(self, "ib_uverbs", tree_has_folder(&self->tree, "sys/class/infiniband_verbs"),
                 "no program can open a card");
    check_module(self, "rdma_ucm", tree_has_folder(&self->tree, "sys/class/misc/rdma_cm"),
                 "no rdma:// link can connect");
    check_module(self, "ib_ipoib", !needs_ipoib, "an InfiniBand port has no IP address for a URL");
}

/* A line for each device file that verbs need: "allowed NAME" or "denied NAME". */
static const char *try_devices(host *self)
{
    const char *lines = "";
    tree_folder files = tree_list(&self->tree, "dev/infiniband");
    FOR_EACH_NAME (name, files)
        if (strncmp(name, "uverbs", 6) == 0 || strcmp(name, "rdma_cm") == 0)
            lines = TEXT("%s%s %s\n", lines,
                         access(TEXT("/dev/infiniband/%s", name), R_OK | W_OK) == 0 ? "allowed" : "denied", name);
    return lines;
}

static void check_access(host *self)
{
    const char *text = tree_note(&self->tree, "access", tree_is_live(&self->tree) ? try_devices(self) : NULL);
    if (!text)
        host_unknown(self, "uverbs permissions", "tickwire/access");
    else if (!strstr(text, " uverbs") || !strstr(text, " rdma_cm"))
        FAIL("uverbs_missing", "/dev/infiniband",
             "modprobe -a ib_uverbs rdma_ucm; give a container --device /dev/infiniband",
             "It lacks uverbs* or rdma_cm, so no program here can use a card.");
    tree_folder lines = tree_split(&self->tree, text, "\n");
    FOR_EACH_NAME (line, lines)
        if (strncmp(line, "denied ", 7) == 0)
            WARN("uverbs_denied", TEXT("/dev/infiniband/%s", line + 7),
                 "install the plan's hosts/uverbs.rules and hosts/group.conf, run usermod -aG tickwire USER, and log "
                 "in again",
                 "This user may not read and write it, so RDMA fails for this user's programs.");
}

static bool is_same(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static bool is_expected(host *self, const char *version, const char *expected)
{
    tree_folder allowed = tree_split(&self->tree, expected, ", ");
    FOR_EACH_NAME (each, allowed)
        if (is_same(each, version))
            return true;
    return !expected;
}

static const char *firmware_of(const host_card *card)
{
    return card->firmware;
}

static const char *driver_of(const host_card *card)
{
    return card->driver_version;
}

typedef struct {
    const char *what, *file, *differs_id, *unexpected_id, *fix;
    const char *(*version_of)(const host_card *card);
} version_kind;

/* Only cards of one model can have the same version. The commonest is taken to be right, and of those the newest. */
static const host_card *usual_card(const host *self, const host_card *card, const version_kind *kind)
{
    const host_card *usual = card;
    size_t most = 0;
    FOR_EACH_CARD (each) {
        size_t count = 0;
        FOR_EACH_CARD (other)
            count += is_same(card->board, each->board) && is_same(card->board, other->board) &&
                     is_same(kind->version_of(each), kind->version_of(other));
        if (count > most ||
            (count && count == most && strverscmp(kind->version_of(each), kind->version_of(usual)) > 0)) {
            usual = each;
            most = count;
        }
    }
    return usual;
}

static void check_version(host *self, const host_card *card, const version_kind *kind, const char *expected)
{
    const char *version = kind->version_of(card);
    if (!version) {
        host_unknown(self, TEXT("%s version", kind->what), TEXT("%s/%s", card->path, kind->file));
        return;
    }
    const host_card *usual = usual_card(self, card, kind);
    if (!is_expected(self, version, expected))
        WARN(kind->unexpected_id, card->name, kind->fix,
             "The %s is %s, not the expected %s, so what was measured and tested may not hold.", kind->what, version,
             expected);
    else if (!is_same(version, kind->version_of(usual)))
        WARN(kind->differs_id, card->name, kind->fix,
             "The %s is %s, but %s, of the same model, has %s. A failover between them may change latency.", kind->what,
             version, usual->name, kind->version_of(usual));
}

void host_check_cards(host *self)
{
    static const version_kind firmware = {
        "firmware",
        "fw_ver",
        "firmware_differs",
        "firmware_unexpected",
        "write the same image to every card (mstflint -d PCI_ADDRESS -i IMAGE burn), and restart",
        firmware_of};
    static const version_kind driver = {"driver",
                                        "device/uevent",
                                        "driver_differs",
                                        "driver_unexpected",
                                        "install the same kernel or driver package as on the other hosts, and restart",
                                        driver_of};
    if (!self->card_count) {
        WARN("no_card", "/sys/class/infiniband",
             "find the card with lspci and load its driver (modprobe mlx5_ib); to try without one: rdma link add rxe0 "
             "type "
             "rxe netdev INTERFACE",
             "There is no RDMA card, so only shm://, tcp:// and udp:// work here.");
        return;
    }
    check_modules(self);
    check_access(self);
    FOR_EACH_CARD (card) {
        if (card->is_software) {
            INFO("card_software", card->name, NULL,
                 "The kernel emulates this card. It serves for tests, and is no faster than TCP.");
            continue;
        }
        check_version(self, card, &firmware, self->request.firmware);
        check_version(self, card, &driver, self->request.driver);
    }
}
