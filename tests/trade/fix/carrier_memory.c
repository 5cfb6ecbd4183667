/* The bytes stay where they are. */
#include "carrier.h"

void carrier_start(void)
{
}

void carrier_stop(void)
{
}

void carrier_connect(size_t link)
{
    (void)link;
}

void carrier_move(size_t link, bool to_session, char *bytes, size_t size)
{
    (void)link, (void)to_session, (void)bytes, (void)size;
}

void carrier_hang_up(size_t link, bool by_session)
{
    (void)link, (void)by_session;
}
