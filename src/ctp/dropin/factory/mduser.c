/* What libthostmduserapi_se.so exports. It is compiled once for each version. */
#include "ctp/dropin/dropin.h"

/* None of its arguments means anything here: the cluster says how its ticks travel. */
void *create_market_api(void) __asm__(CTP_MD_FACTORY CTP_FACTORY_SUFFIX);
const char *market_api_version(void) __asm__(CTP_MD_VERSION);

void *create_market_api(void)
{
    return ctp_market_create(CTP_THIS_VERSION);
}

const char *market_api_version(void)
{
    return CTP_VERSION_TEXT;
}
