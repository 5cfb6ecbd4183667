#include "msg/session/dialer.h"

#include <sodium.h>

#include "base/clock.h"
#include "base/error.h"

#define RETRY_MIN_NS (50 * NS_PER_US)
#define RETRY_LEISURELY_NS (200 * NS_PER_MS)
#define RETRY_CROWDED_NS (2 * NS_PER_S)

/* The pause grows with the outage, so that a brief one is bridged at once and a long one costs little. */
static void retry_later(dialer *self, bool refused)
{
    int64_t now_ns = clock_now_ns(), longest_ns = self->link->url.options.retry_ns;
    if (self->leisurely || refused)
        longest_ns = MAX(longest_ns, RETRY_LEISURELY_NS);
    int64_t pause_ns = refused ? longest_ns : MIN(RETRY_MIN_NS + (now_ns - self->started_ns) / 4, longest_ns);
    if (self->crowded_ns)
        pause_ns += randombytes_uniform((uint32_t)self->crowded_ns);
    sentence_save(self->cause);
    greeting_drop(&self->greeting);
    ctx_timer_set(self->link->ctx, &self->timer, now_ns + pause_ns);
}

/* A full listener hangs up on a hello. Callers that all came back at once would keep any handshake from finishing. */
static void attempt_failed(dialer *self, int code)
{
    bool is_turned_away = code == -ECONNRESET && self->greeting.conn && !self->greeting.handshake.output_size;
    int64_t longest_ns = self->hello.resuming ? RETRY_LEISURELY_NS : RETRY_CROWDED_NS; /* resume= may be short */
    self->crowded_ns = is_turned_away ? MIN(2 * self->crowded_ns + RETRY_MIN_NS, longest_ns) : 0;
    bool refused = conn_error_is_final(code) || code == -ESRCH;
    retry_later(self, refused);
    if (refused)
        self->refused(self, code);
}

static void greeting_run(ctx_task *task)
{
    dialer *self = CONTAINER_OF(greeting_of(task), dialer, greeting);
    int result = greeting_advance(&self->greeting);
    if (result == 0) {
        self->running = false;
        ctx_timer_cancel(&self->timer);
        self->answered(self);
    } else if (result != -EAGAIN) {
        attempt_failed(self, result);
    }
}

static int attempt(dialer *self)
{
    tw_link *link = self->link;
    conn *connection;
    TRY(transport_find(self->address->transport)->connect(link->ctx, self->address, &link->url.options, &connection));
    greeting_start(&self->greeting, connection, false, self->hello, &link->url.options, greeting_run);
    ctx_timer_set(link->ctx, &self->timer, clock_now_ns() + self->patience_ns);
    return 0;
}

static void timer_fire(ctx_timer *timer, int64_t now_ns)
{
    (void)now_ns;
    dialer *self = CONTAINER_OF(timer, dialer, timer);
    int result;
    if (self->greeting.conn) {
        self->patience_ns =
            MIN(self->patience_ns + self->patience_ns / 4, self->link->url.options.handshake_timeout_ns);
        result = error_set(-ETIMEDOUT, "the peer did not answer");
    } else {
        result = attempt(self);
    }
    if (result < 0)
        attempt_failed(self, result);
}

/* A resume gives a silent attempt no longer than a silent connection, since the kernel's own retries are slow. */
void dialer_start_later(dialer *self, int64_t delay_ns, bool leisurely)
{
    const msg_options *options = &self->link->url.options;
    dialer_stop(self);
    self->running = true;
    self->leisurely = leisurely;
    self->started_ns = clock_now_ns();
    self->crowded_ns = 0;
    self->patience_ns = options->handshake_timeout_ns;
    if (self->hello.resuming && options->peer_timeout_ns && !leisurely)
        self->patience_ns = MIN(self->patience_ns, options->peer_timeout_ns);
    self->timer.fire = timer_fire;
    ctx_timer_set(self->link->ctx, &self->timer, self->started_ns + delay_ns);
}

int dialer_start(dialer *self)
{
    dialer_start_later(self, 0, false);
    int result = attempt(self);
    if (conn_error_is_final(result))
        return result;
    if (result < 0)
        retry_later(self, false);
    return 0;
}

void dialer_stop(dialer *self)
{
    self->running = false;
    ctx_timer_cancel(&self->timer);
    greeting_drop(&self->greeting);
}

int dialer_timed_out(const dialer *self)
{
    return error_set(-ETIMEDOUT, "not connected within connect_timeout=: %s",
                     self->cause[0] ? self->cause : "the peer did not answer");
}
