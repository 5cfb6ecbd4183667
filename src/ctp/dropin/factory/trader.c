/* What libthosttraderapi_se.so exports. It is compiled once for each version. */
#include "ctp/dropin/dropin.h"

/* From 6.7.11 on it is also given "is production", which means nothing here. */
void *create_trader_api(const char *flow_path) __asm__(CTP_TRADER_FACTORY CTP_FACTORY_SUFFIX);
const char *trader_api_version(void) __asm__(CTP_TRADER_VERSION);

void *create_trader_api(const char *flow_path)
{
    return ctp_trader_create(CTP_THIS_VERSION, flow_path ? flow_path : "");
}

const char *trader_api_version(void)
{
    return CTP_VERSION_TEXT;
}
