/* libmicrohttpd, in every release that we build with. */
#pragma once

#include <microhttpd.h>

/* What its callbacks return: MHD_YES or MHD_NO. RHEL 8 has 0.9.59. */
#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result http_result;
#else
typedef int http_result;
#endif
