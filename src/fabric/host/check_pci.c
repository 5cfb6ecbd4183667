/* A card as a PCIe device: its link, errors, virtual functions and temperature. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "fabric/host/checks.h"

enum { HOT_MILLIDEGREES = 75000, CORRECTED_ERRORS_MAX = 100, SPEED_MAX = 10000, LANES_MAX = 32 };

typedef struct {
    int64_t speed, lanes; /* the speed is in tenths of a GT/s */
} pcie_link;

/* A link that the kernel cannot read is "Unknown", with 0 or 255 lanes. */
static bool read_link(host *self, const char *folder, const char *kind, pcie_link *out)
{
    const char *speed = tree_text(&self->tree, TEXT("%s/%s_link_speed", folder, kind));
    return speed && decimal_parse(speed, strcspn(speed, " "), 1, &out->speed) >= 0 && out->speed > 0 &&
           out->speed < SPEED_MAX && tree_number(&self->tree, TEXT("%s/%s_link_width", folder, kind), &out->lanes) &&
           out->lanes > 0 && out->lanes <= LANES_MAX;
}

static const char *describe(host *self, pcie_link link)
{
    double gts = (double)link.speed / 10, coding = gts < 8 ? 8.0 / 10 : 128.0 / 130;
    return TEXT("%g GT/s x%" PRId64 " (%.0f Gb/s)", gts, link.lanes, gts * coding * (double)link.lanes);
}

static bool is_below(pcie_link link, pcie_link other)
{
    return link.speed < other.speed || link.lanes < other.lanes;
}

static void check_link(host *self, const host_card *card, const char *pci)
{
    pcie_link now, best, slot;
    if (!read_link(self, pci, "current", &now) || !read_link(self, pci, "max", &best)) {
        INFO("pcie_unknown", card->name, "as root, compare LnkCap and LnkSta in lspci -vv",
             "The PCIe link is unknown: /%s lacks a current or a highest speed and width.", pci);
        return;
    }
    if (!is_below(now, best))
        return;
    if (!read_link(self, TEXT("%s/..", pci), "max", &slot))
        WARN("pcie_unknown", card->name, "as root, read LnkCap of the bridge above the card in lspci -vv",
             "PCIe runs at %s, below the card's %s. What the slot allows is unknown, and so is the cause.",
             describe(self, now), describe(self, best));
    else if (is_below(now, (pcie_link){MIN(best.speed, slot.speed), MIN(best.lanes, slot.lanes)}))
        WARN("pcie_degraded", card->name,
             "reseat the card and its riser, and check the slot's speed and lanes in the BIOS",
             "PCIe is degraded to %s, though the card allows %s and the slot %s. Every message crosses it twice.",
             describe(self, now), describe(self, best), describe(self, slot));
    else
        INFO("pcie_slot_limited", card->name, "move the card to a faster slot if its ports need more",
             "PCIe is limited by the slot to %s. The card is sound, and allows %s.", describe(self, now),
             describe(self, best));
}

static void check_errors(host *self, const host_card *card, const char *pci)
{
    static const struct {
        const char *kind, *total;
        int64_t tolerated;
        severity level;
    } files[] = {
        {"correctable", "TOTAL_ERR_COR", CORRECTED_ERRORS_MAX, SEVERITY_WARNING},
        {"nonfatal", "TOTAL_ERR_NONFATAL", 0, SEVERITY_WARNING},
        {"fatal", "TOTAL_ERR_FATAL", 0, SEVERITY_ERROR},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = TEXT("%s/aer_dev_%s", pci, files[i].kind), *text = host_need(self, "PCIe errors", path);
        const char *total = host_field(self, text, files[i].total);
        int64_t count = 0;
        if (text && (!total || integer_parse(total, 0, INT64_MAX, &count) < 0))
            tree_reject(&self->tree, path, "it holds no total");
        if (count)
            findings_add(self->found, "pcie_errors", count > files[i].tolerated ? files[i].level : SEVERITY_INFO,
                         card->name, "read dmesg | grep AER, and reseat the card or try another slot",
                         "%" PRId64 " %s PCIe errors since boot. Each one delays or loses a transfer.", count,
                         files[i].kind);
    }
}

static void check_sensor(host *self, const host_card *card, const char *sensor)
{
    int64_t now, critical = 0;
    if (!tree_number(&self->tree, TEXT("%s_input", sensor), &now) || now < HOT_MILLIDEGREES)
        return;
    tree_number(&self->tree, TEXT("%s_crit", sensor), &critical);
    findings_add(self->found, "card_hot", critical > 0 && now >= critical ? SEVERITY_ERROR : SEVERITY_WARNING,
                 card->name, "raise the fans' speed, and clear the air's way over the card",
                 "/%s_input reads %g C, and the limit is %d C. Heat brings link errors, and then the card shuts down.",
                 sensor, (double)now / 1000, HOT_MILLIDEGREES / 1000);
}

static void check_temperature(host *self, const host_card *card, const char *pci)
{
    tree_folder monitors = tree_list(&self->tree, TEXT("%s/hwmon", pci));
    bool has_sensor = false;
    FOR_EACH_NAME (monitor, monitors) {
        const char *folder = TEXT("%s/hwmon/%s", pci, monitor);
        tree_folder files = tree_list(&self->tree, folder);
        FOR_EACH_NAME (name, files)
            if (fnmatch("temp*_input", name, 0) == 0) {
                check_sensor(self, card, TEXT("%s/%.*s", folder, (int)strcspn(name, "_"), name));
                has_sensor = true;
            }
    }
    if (!has_sensor)
        host_unknown(self, "temperature", TEXT("%s/hwmon", pci));
}

/* Returns the folder of the physical card, which owns the link and the sensors. */
static const char *check_functions(host *self, const host_card *card, const char *pci)
{
    const char *physical = TEXT("%s/physfn", pci);
    int64_t count;
    if (tree_has_folder(&self->tree, physical)) {
        INFO("sriov", card->name, "trade on the physical function",
             "This is an SR-IOV virtual function. Others share its card, and their bursts delay its messages.");
        return physical;
    }
    if (tree_number(&self->tree, TEXT("%s/sriov_numvfs", pci), &count) && count > 0)
        WARN("sriov", card->name,
             TEXT("echo 0 > /sys/class/infiniband/%s/device/sriov_numvfs", host_word(self, card->name)),
             "%" PRId64 " SR-IOV virtual functions share the card, and their bursts delay its messages.", count);
    return pci;
}

void host_check_pci(host *self)
{
    FOR_EACH_CARD (card) {
        if (card->is_software)
            continue;
        const char *pci = check_functions(self, card, TEXT("%s/device", card->path));
        check_link(self, card, pci);
        check_errors(self, card, pci);
        check_temperature(self, card, pci);
    }
}
