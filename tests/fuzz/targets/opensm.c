/*
 * OpenSM's files, through lint and diff. Parts: opensm.conf, partitions, QoS policy, root GUIDs; a file of any of
 * these kinds to compare them with; a topology.
 * Words: src/fabric/opensm/[a-z]*.c
 */
#include "fabric/opensm/opensm.h"
#include "fabric/topology/saved.h"
#include "fuzz/support/findings.h"

static size_t count_differences(const opensm *a, const opensm *b)
{
    json_t *document = opensm_diff(a, b);
    size_t count = json_array_size(json_object_get(document, "differences"));
    fuzz_check_json(document);
    return count;
}

static void lint(opensm *self, bool has_fabric)
{
    topology fabric = {0};
    if (has_fabric && SUCCEEDS(topology_read_saved("fabric.txt", &fabric), "fabric.txt"))
        opensm_set_fabric(self, &fabric);
    findings found = {0};
    opensm_lint(self, &found);
    fuzz_check_findings(&found);
    fuzz_check_json(opensm_files(self));
    fuzz_check_json(opensm_partitions(self));
    topology_free(&fabric);
}

void fuzz_one(fuzz_input input)
{
    static const char *const names[] = {"sm/opensm.conf", "sm/partitions.conf", "sm/qos-policy.conf",
                                        "sm/root_guids.conf"};
    const char *folder = "sm", *lone = "saved.txt";
    for (size_t i = 0; i < COUNT_OF(names); i++)
        fuzz_part_file(&input, names[i]);
    opensm *whole = NULL, *other = NULL;
    if (SUCCEEDS(opensm_load(&folder, 1, &whole), "sm")) {
        /* A diff is slow, so only inputs that ask for it get one. */
        if (fuzz_part_file(&input, lone) && SUCCEEDS(opensm_load(&lone, 1, &other), ""))
            REQUIRE(count_differences(whole, other) == count_differences(other, whole) &&
                    count_differences(other, other) == 0);
        lint(whole, fuzz_part_file(&input, "fabric.txt"));
    }
    opensm_free(whole);
    opensm_free(other);
}
