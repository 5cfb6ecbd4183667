/* Connects to one address and shakes hands, again and again until that works or it is stopped. */
#pragma once

#include "msg/link.h"
#include "msg/session/greeting.h"

typedef struct dialer {
    /* The owner sets these. `answered` takes greeting.conn; either callback may stop the dialer, or free it. */
    tw_link *link;
    const url_address *address;
    hello hello;
    void (*answered)(struct dialer *self);
    void (*refused)(struct dialer *self, int code); /* an error that is final, or -ESRCH; it still tries again */

    bool running, leisurely;
    int64_t started_ns, patience_ns;
    int64_t crowded_ns; /* the longest that the next pause is drawn out by */
    ctx_timer timer;    /* the next attempt, or the end of this one */
    greeting greeting;
    char cause[SENTENCE_SIZE]; /* why the last attempt failed */
} dialer;

/* Makes the first attempt now, and gives its error if that is final. */
int dialer_start(dialer *self);
/* Starts after a delay. A leisurely dialer, for a connection that nothing waits for, tries less often. */
void dialer_start_later(dialer *self, int64_t delay_ns, bool leisurely);
void dialer_stop(dialer *self);
/* Sets the sentence for a link that reached its connect_timeout=, and gives -ETIMEDOUT. */
int dialer_timed_out(const dialer *self);
