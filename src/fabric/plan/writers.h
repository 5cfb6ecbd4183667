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

/* write_json.c. NULL if memory ran out. */
struct json_t *fabric_plan_json(const fabric_plan *plan);
