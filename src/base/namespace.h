/* A network of this process's own, which ends with its last child. */
#pragma once

#include "base/common.h"

/* It has only loopback at first. Without root it takes a user namespace too, so the process must have one thread. */
int namespace_enter(void);

int namespace_run_ip(const char *const *words);
#define IP(...) namespace_run_ip((const char *const[]){"ip", __VA_ARGS__, NULL})
