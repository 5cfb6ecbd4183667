#include "trade/wire/frame.h"

#include "base/error.h"

int frame_check_version(const tw_msg *message, const char *sender)
{
    unsigned version = message->len > 0 ? *(const uint8_t *)message->data : 0;
    if (version <= FRAME_VERSION)
        return 0;
    return error_set(-EPROTO, "%s sent a frame of version %u, newer than this program's %d", sender, version,
                     FRAME_VERSION);
}
