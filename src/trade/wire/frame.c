#include "trade/wire/frame.h"

#include "base/error.h"

int frame_check_version(const tw_msg *message, const char *sender)
{
    unsigned version = message->len > 0 ? *(const uint8_t *)message->data : 0;
    if (version == FRAME_VERSION || version == 0)
        return 0;
    return error_set(-EPROTO,
                     "%s is of %s release of Tickwire (its frames have version %u, and this program's %d): run the "
                     "same release everywhere",
                     sender, version < FRAME_VERSION ? "an earlier" : "a later", version, FRAME_VERSION);
}
