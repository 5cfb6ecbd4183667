/* Whether the cards' interrupts land on trading cores, or may be moved there. */
#include "base/number.h"
#include "fabric/host/checks.h"

static void check_balancer(host *self)
{
    /* Where /proc hides other users' processes, it hides the first one too. */
    if (!tree_text(&self->tree, "proc/1/comm"))
        host_unknown(self, "irqbalance", "proc/1/comm");
    if (!host_processes(self, "comm", "irqbalance").count)
        return;
    cpu_set_t exposed = cores_without(&self->trading, &self->isolated);
    bool is_harmless = CPU_COUNT(&self->trading) && !CPU_COUNT(&exposed);
    findings_add(self->found, "irqbalance", is_harmless ? SEVERITY_INFO : SEVERITY_WARNING, "irqbalance",
                 "systemctl disable --now irqbalance", "irqbalance is running. %s",
                 is_harmless ? "By default it spares isolated cores, but it undoes any affinity that you set."
                             : "It may move a busy interrupt onto a trading core at any time.");
}

/* The mask says where an interrupt may go, and the effective one where it does. */
static void read_affinity(host *self, const char *irq, cpu_set_t *out)
{
    const char *path = TEXT("proc/irq/%s/smp_affinity_list", irq);
    if (host_read_cores(self, TEXT("proc/irq/%s/effective_affinity_list", irq), out) && CPU_COUNT(out))
        return;
    if (!host_read_cores(self, path, out))
        host_unknown(self, "interrupts", path);
}

static void check_card(host *self, const host_card *card)
{
    const char *folder = TEXT("%s/device/msi_irqs", card->path), *numbers = "";
    tree_folder irqs = tree_list(&self->tree, folder);
    cpu_set_t hit = {0}, cores;
    int64_t number;
    if (!irqs.exists)
        host_unknown(self, "interrupts", folder);
    FOR_EACH_NAME (irq, irqs) {
        if (integer_parse(irq, 0, INT32_MAX, &number) < 0)
            continue;
        tree_copy_name(&self->tree, folder, irq);
        read_affinity(self, irq, &cores);
        CPU_AND(&cores, &cores, &self->trading);
        CPU_OR(&hit, &hit, &cores);
        if (CPU_COUNT(&cores))
            numbers = TEXT("%s %d", numbers, (int)number);
    }
    if (!numbers[0])
        return;
    cpu_set_t spare = cores_without(&self->online, &self->trading);
    spare = cores_without(&spare, &self->isolated);
    WARN("irq_on_core", card->name,
         TEXT("for irq in%s; do echo %s > /proc/irq/$irq/smp_affinity_list; done", numbers,
              CPU_COUNT(&spare) ? host_cores_text(self, &spare) : "OTHER_CORES"),
         "Interrupts%s land on trading cores %s. Each one stops the thread there, and a burst can fill the core.",
         numbers, host_cores_text(self, &hit));
}

void host_check_interrupts(host *self)
{
    check_balancer(self);
    FOR_EACH_CARD (card)
        if (!card->is_software && CPU_COUNT(&self->trading))
            check_card(self, card);
}
