/* A strategy's session: it logs in at every front, attaches through one, and moves on when that one fails. */
#include <sodium.h>
#include <stdio.h>

#include "base/error.h"
#include "trade/client/state.h"

void trader_fail(tw_trader *trader, int code)
{
    if (trader->failure)
        return;
    trader->failure = code;
    snprintf(trader->failure_text, sizeof trader->failure_text, "%s", error_text());
}

static int connect_front(tw_trader *trader, front_link *front)
{
    tw_link *link;
    TRY(link_connect_named(trader->ctx, front->url, trader->account, trader->key, &link));
    channel_open(&front->channel, link);
    front->stage = LINK_LOGGING_IN;
    front->reach = REACH_NONE;
    front->is_awake = false;
    channel_post_head(&front->channel, frame_make(FRAME_LOGIN, 0, 0, 0));
    return 0;
}

int fronts_start(tw_trader *trader, const char *account, const char *secret)
{
    if (!account[0] || strlen(account) >= sizeof trader->account)
        return error_set(-EINVAL, "'%s' is no account: an id has 1 to %d characters", account, ACCOUNT_ID_SIZE - 1);
    link_hash_secret(secret, trader->key);
    memcpy(trader->account, account, strlen(account));
    while (trader->session == 0)
        randombytes_buf(&trader->session, sizeof trader->session);
    for (unsigned i = 0; i < trader->front_count; i++)
        TRY(connect_front(trader, &trader->fronts[i]));
    return trader->replay ? replay_connect(trader) : 0;
}

static core_reach reach_in_use(const tw_trader *trader)
{
    const front_link *front = trader->attached ? trader->attached : trader->attaching;
    return front ? front->reach : REACH_NONE;
}

/* Starts over through the first of the fronts that are nearest to the core, if any can reach it. */
static void attach(tw_trader *trader)
{
    trader->attached = trader->attaching = NULL;
    for (unsigned i = 0; i < trader->front_count; i++)
        if (trader->fronts[i].reach > reach_in_use(trader))
            trader->attaching = &trader->fronts[i];
    if (!trader->attaching)
        return;
    attach_frame frame = {.head = frame_make(FRAME_ATTACH, 0, 0, trader->received),
                          .session = trader->session,
                          .attempt = ++trader->attempt,
                          .is_new = trader->was_attached                  ? 0
                                    : !trader->names_tried                ? TAKES_ANY
                                    : trader->names_tried <= TRADER_NAMES ? TAKES_ENDED
                                                                          : TAKES_DETACHED};
    memcpy(frame.name, trader->name, sizeof frame.name);
    channel_post(&trader->attaching->channel, &frame, sizeof frame);
}

static bool is_in_use(const tw_trader *trader, const front_link *front)
{
    return front == trader->attached || front == trader->attaching;
}

/* Reports that were received before the gap are dropped too, since the queries that follow restate everything. */
static void skip_missed_reports(tw_trader *trader, uint64_t last_report)
{
    trader->delivered = trader->received = last_report;
    trader->event_flags |= TW_REPORTS_MISSED;
    books_forget_positions(trader);
}

/* A name goes back to where it left off, as after a lost link. */
void fronts_catch_up(tw_trader *trader)
{
    bool resumes = trader->name[0] && !trader->names_tried;
    if (resumes && trader->resume_after == PLACE_UNKNOWN) {
        trader->event_flags |= TW_REPORTS_MISSED;
    } else if (resumes) {
        trader->event_flags = 0;
        trader->delivered = trader->received = trader->told_read = trader->resume_after;
        attach(trader);
    }
    trader->page_query = request_orders(trader, 0);
}

void fronts_tell_read(tw_trader *trader)
{
    if (!trader->name[0] || !trader->logged_in || !trader->attached || trader->delivered <= trader->told_read)
        return;
    trader->told_read = trader->delivered;
    request_post(trader, FRAME_READ, trader->delivered);
}

static int take_attached(tw_trader *trader, front_link *front, const tw_msg *message)
{
    attached_frame frame;
    if (!frame_read(message, &frame, sizeof frame) || front != trader->attaching || frame.attempt != trader->attempt)
        return 0;
    if (!trader->was_attached) {
        trader->was_attached = true;
        trader->resume_after = frame.last_read;
        outbox_restart(&trader->requests, frame.head.number);
        trader->answered = frame.head.number;
        trader->delivered = trader->received = frame.last_report;
    } else if (frame.head.number < trader->answered || frame.last_report < trader->received ||
               !outbox_rewind(&trader->requests, frame.head.number)) {
        return error_set(-ECONNRESET, "the core's log lacks requests or reports that it had confirmed: log in anew");
    }
    trader->attaching = NULL;
    trader->attached = front;
    trader->account_index = frame.account;
    trader->partition = frame.partition;

    bool missed = frame.last_report != trader->received;
    if (missed) {
        skip_missed_reports(trader, frame.last_report);
        trader->answered = frame.head.number;
    }
    if (missed && trader->logged_in) {
        request_funds(trader);
        trader->page_query = request_orders(trader, 0);
    } else if (missed && trader->login_query) {
        trader->login_query = request_funds(trader);
    }
    if (!trader->terms.known || trader->terms.is_loading || trader->terms.revision != frame.revision)
        terms_ask(trader);
    day_ask(trader);
    outbox_send(&trader->requests, front->channel.link);
    trader->told_read = frame.last_read == PLACE_UNKNOWN ? 0 : frame.last_read;
    return 0;
}

static void take_report(tw_trader *trader, const tw_msg *message)
{
    const report_frame *frame = message->data;
    if (message->len < sizeof frame->head + WORDLESS_REPORT_SIZE || frame->report.number != trader->received + 1)
        return;
    tw_report *report = &trader->reports[++trader->received % TRADER_REPORTS_HELD];
    memcpy(report, &frame->report, WORDLESS_REPORT_SIZE);
    memset(report->venue_text, 0, sizeof report->venue_text);
    if (UNLIKELY(message->len >= sizeof *frame))
        memcpy(report->venue_text, frame->report.venue_text, sizeof report->venue_text - 1);
    if (login_of_request(report->request) == login_of_request(trader->requests.last))
        trader->answered = MAX(trader->answered, report->request);
    if (UNLIKELY(trader->page_query) && report->request == trader->page_query)
        trader->page_query = report->wanted ? request_orders(trader, (uint64_t)report->wanted) : 0;
}

/* It goes round twice, so that a program which is only between two fronts keeps its name while any other is free. */
static int try_next_name(tw_trader *trader)
{
    if (trader->names_tried == 0 || trader->names_tried == 2 * TRADER_NAMES)
        return error_set(-EUSERS, "%d programs are logged in as %s with such names", TRADER_NAMES, trader->account);
    trader->name[strlen(trader->name) - 1] = (char)('1' + trader->names_tried++ % TRADER_NAMES);
    attach(trader);
    return 0;
}

static int take_refusal(tw_trader *trader, const front_link *front, refusal why)
{
    switch (why) {
    case REFUSAL_BEHIND:
        if (is_in_use(trader, front))
            attach(trader);
        return 0;
    case REFUSAL_IN_USE:
        return front == trader->attaching ? try_next_name(trader) : 0;
    case REFUSAL_UNKNOWN:
        return error_set(-EACCES, "the cluster has no account %s: it is closed, or waits for 'tickwire admin apply'",
                         trader->account);
    case REFUSAL_SECRET:
        return error_set(-EACCES, "this secret of %s is not the one in force, or the account is closed",
                         trader->account);
    case REFUSAL_REPLACED:
        return error_set(-ECONNABORTED, "another program has logged in as %s%s%s", trader->account,
                         trader->name[0] ? " with the name " : "", trader->name);
    case REFUSAL_NAMES:
        return error_set(-EUSERS, "there is no room for the name %s: %s takes %d named logins at once", trader->name,
                         trader->account, NAMED_LOGINS_MAX);
    case REFUSAL_RECOVERED:
        return error_set(-ECONNRESET, "the partition of %s lost its last records and was recovered: log in anew",
                         trader->account);
    case REFUSAL_FULL:
        return error_set(-EUSERS, "%s has all the strategies that a front takes: add a front", front->url);
    default:
        return error_set(-EPROTO, "%s does not understand this version of the library", front->url);
    }
}

static int take_login_frame(tw_trader *trader, front_link *front, frame_head head, const tw_msg *message)
{
    TRY(frame_check_version(message, front->url));
    if (head.kind != FRAME_WELCOME)
        return error_set(-EPROTO, "%s is not a Tickwire front", front->url);
    front->stage = LINK_WELCOMED;
    size_t size = MIN(frame_body_size(message), sizeof trader->status.feed - 1);
    memset(trader->status.feed, 0, sizeof trader->status.feed);
    memcpy(trader->status.feed, frame_body(message), size);
    return 0;
}

static int take_frame(tw_trader *trader, front_link *front, const tw_msg *message)
{
    frame_head head = frame_head_of(message);
    if (head.kind == FRAME_REFUSED)
        return take_refusal(trader, front, head.detail);
    if (UNLIKELY(front->stage != LINK_WELCOMED))
        return take_login_frame(trader, front, head, message);
    switch (head.kind) {
    case FRAME_REPORT:
        if (front == trader->attached)
            take_report(trader, message);
        return 0;
    case FRAME_TERMS:
        return front == trader->attached ? terms_take_page(trader, message) : 0;
    case FRAME_DAY:
        if (front == trader->attached)
            day_take(trader, message);
        return 0;
    case FRAME_REVISION:
        if (front == trader->attached && !trader->terms.is_loading && head.number != trader->terms.revision)
            terms_ask(trader);
        return 0;
    case FRAME_CORE_READY:
        front->reach = head.detail;
        if (is_in_use(trader, front) || front->reach > reach_in_use(trader))
            attach(trader);
        return 0;
    case FRAME_AWAKE:
        front->is_awake = head.detail != 0;
        return 0;
    case FRAME_ATTACHED:
        return take_attached(trader, front, message);
    case FRAME_DETACH:
        return take_refusal(trader, front, head.detail);
    default:
        return 0;
    }
}

static int take_ending(tw_trader *trader, front_link *front, int ending)
{
    channel_close(&front->channel);
    front->stage = LINK_LOGGING_IN;
    front->reach = REACH_NONE;
    int result = ending == -EACCES || ending == -EPROTO ? error_wrap(ending, "cannot use the front") : 0;
    if (is_in_use(trader, front))
        attach(trader);
    return result < 0 ? result : connect_front(trader, front);
}

/*
 * A front that is full, or was restarted with other accounts, must not end a session that the others can carry. It is
 * dropped for good. Before the login succeeds, a wrong secret is wrong at every front.
 */
static bool can_do_without(tw_trader *trader, front_link *front, int error)
{
    if (front->stage == LINK_WELCOMED || (!trader->logged_in && error != -EUSERS))
        return false;
    channel_close(&front->channel);
    for (unsigned i = 0; i < trader->front_count; i++)
        if (trader->fronts[i].channel.link)
            return true;
    return false;
}

static bool poll_front(tw_trader *trader, front_link *front)
{
    if (UNLIKELY(!front->channel.link))
        return false;
    tw_msg message;
    int result = channel_recv(&front->channel, &message);
    if (LIKELY(result == -EAGAIN))
        return false;
    result = result == 0 ? take_frame(trader, front, &message) : take_ending(trader, front, result);
    if (result < 0 && !can_do_without(trader, front, result))
        trader_fail(trader, result);
    return true;
}

bool fronts_poll(tw_trader *trader)
{
    /* One slot stays free: it holds the report that the strategy is looking at. */
    if (trader->failure || trader->received - trader->delivered >= TRADER_REPORTS_HELD - 1)
        return false;
    front_link *attached = trader->attached;
    if (attached) {
        if (outbox_unsent(&trader->requests))
            outbox_send(&trader->requests, attached->channel.link);
        if (poll_front(trader, attached))
            return true;
    }
    for (unsigned i = 0; i < trader->front_count; i++)
        if (&trader->fronts[i] != attached && poll_front(trader, &trader->fronts[i]))
            return true;
    return false;
}

void fronts_prepare_wait(tw_trader *trader)
{
    for (unsigned i = 0; i < trader->front_count; i++)
        channel_prepare_wait(&trader->fronts[i].channel,
                             &trader->fronts[i] == trader->attached && outbox_unsent(&trader->requests) > 0);
}
