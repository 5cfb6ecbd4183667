/* QuickFIX's side of the speed comparison. Each function does its job `count` times, and returns a sum of results. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

uint64_t quickfix_encode_orders(unsigned count);
uint64_t quickfix_parse_reports(unsigned count, const char *data, size_t size);

#ifdef __cplusplus
}
#endif
