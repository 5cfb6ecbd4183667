/* One function for each file of a plan. They write to memory, and folder.c looks for errors in the stream. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "fabric/plan/policy.h"

#define PLAN_GUID "0x%016" PRIx64

/* write_cabling.c */
void plan_write_cables(FILE *out, const fabric_plan *plan);
void plan_write_parts(FILE *out, const fabric_plan *plan);
void plan_write_ibsim(FILE *out, const fabric_plan *plan);

/* write_opensm.c */
void plan_write_master(FILE *out, const fabric_plan *plan);
void plan_write_standby(FILE *out, const fabric_plan *plan);
void plan_write_partitions(FILE *out, const fabric_plan *plan);
void plan_write_qos_policy(FILE *out, const fabric_plan *plan);
void plan_write_roots(FILE *out, const fabric_plan *plan);

/* write_hosts.c */
void plan_write_addresses(FILE *out, const fabric_plan *plan);
void plan_write_interfaces(FILE *out, const fabric_plan *plan);
extern const char plan_limits_text[], plan_memlock_text[], plan_huge_pages_text[], plan_udev_text[], plan_group_text[],
    plan_service_text[];

/* write_roce.c */
void plan_write_roce_host(FILE *out, const fabric_plan *plan);
void plan_write_roce_switch(FILE *out, const fabric_plan *plan);

/* write_drawing.c */
void plan_write_drawing(FILE *out, const fabric_plan *plan);

/* write_report.c */
void plan_write_report(FILE *out, const fabric_plan *plan);
/* One line, for the terminal too. */
void plan_write_shape(FILE *out, const fabric_plan *plan);

/* write_json.c. NULL if memory ran out. */
struct json_t *fabric_plan_json(const fabric_plan *plan);
