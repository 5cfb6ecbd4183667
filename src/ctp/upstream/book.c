#include "ctp/upstream/book.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/hash_map.h"
#include "ctp/upstream/library.h"

enum { BUCKETS = 1 << 18 };

/* It is sized for the busiest day, and gets pages only as they are used. */
typedef struct {
    ctp_book_order orders[CTP_BOOK_ORDERS], *by_tail[BUCKETS], *by_name[BUCKETS];
    ctp_book_trade trades[CTP_BOOK_TRADES];
} tables;

int ctp_book_open(ctp_book *self)
{
    tables *all = mmap(NULL, sizeof *all, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (all == MAP_FAILED)
        return error_errno("cannot make room for a login's orders");
    *self = (ctp_book){.orders = all->orders, .by_tail = all->by_tail, .by_name = all->by_name, .trades = all->trades};
    return 0;
}

void ctp_book_close(ctp_book *self)
{
    if (self->orders)
        munmap(self->orders, sizeof(tables));
}

void ctp_book_clear(ctp_book *self)
{
    madvise(self->orders, sizeof(tables), MADV_DONTNEED);
    memset(self->by_tail, 0, sizeof((tables *)NULL)->by_tail);
    memset(self->by_name, 0, sizeof((tables *)NULL)->by_name);
    self->order_count = self->trade_count = self->unnamed = 0;
    self->has_overflowed = false;
}

void ctp_order_set_text(ctp_book_order *order, const char *text)
{
    size_t length = strnlen(text, sizeof order->text - 1);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    memcpy(order->text, text, length);
    order->text[length] = '\0';
}

static bool is_blank(const char *id)
{
    return !id[strspn(id, " ")];
}

static bool is_same_id(const char *a, const char *b)
{
    char left[CTP_ID_SIZE], right[CTP_ID_SIZE];
    ctp_id_trim(left, a);
    ctp_id_trim(right, b);
    return strcmp(left, right) == 0;
}

/* Most exchanges know only one kind of close, and the counter changes the others to it. */
static bool terms_agree(const ctp_terms *a, const ctp_terms *b)
{
    return a->side == b->side && strcmp(a->symbol, b->symbol) == 0 &&
           (!a->lots || !b->lots ||
            (a->lots == b->lots && a->price == b->price && (a->offset == TW_OPEN) == (b->offset == TW_OPEN)));
}

static ctp_book_order **name_bucket(const ctp_book *self, const char *name)
{
    char trimmed[CTP_ID_SIZE];
    ctp_id_trim(trimmed, name);
    return &self->by_name[hash_of(hash_text(trimmed)) % BUCKETS];
}

/* Each exchange counts its own, and starts again each day. The terms tell those apart. */
static ctp_book_order *find_by_name(const ctp_book *self, const char *name, const ctp_terms *terms)
{
    ctp_book_order *order = is_blank(name) ? NULL : *name_bucket(self, name);
    while (order && !(is_same_id(order->name, name) && terms_agree(&order->terms, terms)))
        order = order->next_by_name;
    return order;
}

static ctp_book_order *find_by_tail(const ctp_book *self, const ctp_book_order *like)
{
    for (ctp_book_order *order = self->by_tail[like->tail % BUCKETS]; order; order = order->next_by_tail)
        if (order->tail == like->tail && terms_agree(&order->terms, &like->terms) &&
            ctp_marks_agree(order->mark, like->mark) && (!order->ref || !like->ref || order->ref == like->ref) &&
            (!order->session_id || !like->session_id || order->session_id == like->session_id) &&
            (is_blank(order->name) || is_blank(like->name) || is_same_id(order->name, like->name)))
            return order;
    return NULL;
}

static bool is_unnamed(const ctp_book_order *order)
{
    return order->local_id[0] && !order->name[0] && !ctp_order_is_over(order);
}

/* For a flow that was cleared before the exchange had answered. */
static ctp_book_order *find_by_local_id(const ctp_book *self, const ctp_book_order *like)
{
    size_t left = like->local_id[0] ? self->unnamed : 0;
    for (ctp_book_order *order = self->orders + self->order_count; left > 0 && order-- > self->orders;) {
        if (!is_unnamed(order))
            continue;
        if (strcmp(order->local_id, like->local_id) == 0 && terms_agree(&order->terms, &like->terms))
            return order;
        left--;
    }
    return NULL;
}

static void set_name(ctp_book *self, ctp_book_order *order, const char *name)
{
    if (order->name[0] || is_blank(name))
        return;
    CTP_PUT(order->name, name);
    order->next_by_name = *name_bucket(self, name);
    *name_bucket(self, name) = order;
}

static void set_tail(ctp_book *self, ctp_book_order *order, uint32_t tail, uint32_t mark)
{
    order->mark = order->mark ? order->mark : mark;
    if (order->has_tail)
        return;
    order->has_tail = true;
    order->tail = tail;
    order->next_by_tail = self->by_tail[tail % BUCKETS];
    self->by_tail[tail % BUCKETS] = order;
}

static ctp_book_order *add_order(ctp_book *self, const ctp_terms *terms)
{
    if (self->order_count == CTP_BOOK_ORDERS) {
        self->has_overflowed = true;
        return NULL;
    }
    ctp_book_order *order = &self->orders[self->order_count++];
    *order = (ctp_book_order){.terms = *terms};
    return order;
}

/* Takes what the broker says in `news`. Nothing goes back: an old status may come after a later one. */
static void learn(ctp_book *self, ctp_book_order *order, const ctp_book_order *news)
{
    self->unnamed -= is_unnamed(order);
    set_name(self, order, news->name);
    if (!order->terms.lots)
        order->terms = news->terms;
    if (news->exchange[0])
        CTP_PUT(order->exchange, news->exchange);
    if (news->local_id[0])
        CTP_PUT(order->local_id, news->local_id);
    if (news->ref && (news->session_id || !order->ref)) {
        order->ref = news->ref;
        order->front_id = news->front_id;
        order->session_id = news->session_id;
    }
    order->is_seen |= news->is_seen;
    order->is_accepted |= news->is_accepted;
    order->traded_lots = MAX(order->traded_lots, news->traded_lots);
    if (!order->is_cancelled && !order->is_rejected) {
        order->is_cancelled = news->is_cancelled;
        order->is_rejected = news->is_rejected;
        memcpy(order->text, news->text, sizeof order->text);
    }
    self->unnamed += is_unnamed(order);
}

/* Two entries have turned out to be one order. Nothing finds `named` afterwards. */
static void merge(ctp_book *self, ctp_book_order *order, ctp_book_order *named)
{
    learn(self, order, named);
    for (ctp_book_trade *trade = named->trades; trade; trade = trade->next)
        trade->order = order;
    if (named->trades && !order->trades) {
        order->trades = named->trades;
        order->last_trade = named->last_trade;
        order->lots_in_trades = named->lots_in_trades;
    }
    *named = (ctp_book_order){.next_by_tail = named->next_by_tail, .next_by_name = named->next_by_name};
}

static ctp_terms terms_of(const tw_venue_request *request)
{
    ctp_terms terms = {"", request->price, request->lots, request->side, request->offset, request->flags};
    CTP_PUT(terms.symbol, request->symbol);
    return terms;
}

ctp_book_order *ctp_book_add(ctp_book *self, const tw_venue_request *request, uint32_t mark)
{
    ctp_terms terms = terms_of(request);
    ctp_book_order *order = add_order(self, &terms);
    if (order)
        set_tail(self, order, ctp_tail_of(request->order_id), mark);
    return order;
}

ctp_book_order *ctp_book_find(ctp_book *self, const tw_venue_request *request, uint32_t mark)
{
    ctp_book_order like = {.terms = terms_of(request), .tail = ctp_tail_of(request->order_id), .mark = mark};
    CTP_PUT(like.name, request->venue_order_id);
    ctp_book_order *named = find_by_name(self, like.name, &like.terms), *order = find_by_tail(self, &like);
    if (!order && !(order = ctp_book_add(self, request, mark)))
        return NULL;
    set_tail(self, order, like.tail, mark);
    if (named && named != order)
        merge(self, order, named);
    if (!order->is_seen)
        set_name(self, order, like.name);
    return order;
}

static ctp_book_order *take(ctp_book *self, const ctp_book_order *news)
{
    bool has_tail = ctp_ref_may_be_ours(news->ref);
    ctp_book_order *named = find_by_name(self, news->name, &news->terms), *order = named;
    if (!named || !named->has_tail)
        order = has_tail ? find_by_tail(self, news) : find_by_local_id(self, news);
    if (order && named && order != named)
        merge(self, order, named);
    if (!order && !(order = named) && (has_tail || !is_blank(news->name)))
        order = add_order(self, &news->terms);
    if (!order || (news->is_rejected && order->is_accepted))
        return NULL;
    if (has_tail)
        set_tail(self, order, news->tail, news->mark);
    learn(self, order, news);
    return order;
}

/* An order and an input order have these under the same names. */
#define NEWS_OF(row)                                                                                                   \
    {                                                                                                                  \
        .terms = {"",                                                                                                  \
                  ctp_price_read((row)->LimitPrice),                                                                   \
                  (row)->VolumeTotalOriginal,                                                                          \
                  ctp_side_read((row)->Direction),                                                                     \
                  ctp_offset_read((row)->CombOffsetFlag[0]),                                                           \
                  ctp_flags_read((row)->TimeCondition, (row)->VolumeCondition, (row)->CombHedgeFlag[0])},              \
        .tail = (uint32_t)(ctp_ref_read((row)->OrderRef) % CTP_REF_TAIL), .mark = (uint32_t)(row)->RequestID,          \
        .is_seen = true, .ref = ctp_ref_read((row)->OrderRef)                                                          \
    }

ctp_book_order *ctp_book_take_order(ctp_book *self, const struct ctp_order *row)
{
    ctp_book_order news = NEWS_OF(row);
    CTP_PUT(news.terms.symbol, row->InstrumentID);
    CTP_PUT(news.exchange, row->ExchangeID);
    CTP_PUT(news.name, row->OrderSysID);
    CTP_PUT(news.local_id, row->OrderLocalID);
    news.front_id = row->FrontID;
    news.session_id = row->SessionID;
    news.traded_lots = MAX(row->VolumeTraded, 0);
    /* One that is merely not in the queue has been suspended, and can come back, unless it could never rest. */
    bool is_out = row->OrderStatus == CTP_NOT_QUEUEING || row->OrderStatus == CTP_PART_TRADED_NOT_QUEUEING;
    bool has_ended = row->OrderStatus == CTP_CANCELED || (is_out && news.terms.flags & (TW_FAK | TW_FOK));
    news.is_rejected = has_ended && row->OrderSubmitStatus == CTP_INSERT_REJECTED && news.traded_lots == 0;
    news.is_cancelled = has_ended && !news.is_rejected;
    news.is_accepted = !news.is_rejected && row->OrderStatus != CTP_UNKNOWN && (!has_ended || !is_blank(news.name));
    if (news.is_rejected)
        ctp_text_from_gbk(row->StatusMsg, news.text, sizeof news.text);
    /* The exchange's own word counts even for an order that seemed accepted. */
    ctp_book_order *known = news.is_rejected ? find_by_name(self, news.name, &news.terms) : NULL;
    if (known)
        known->is_accepted = false;
    return take(self, &news);
}

ctp_book_order *ctp_book_take_refusal(ctp_book *self, const struct ctp_input_order *row, const char *why)
{
    ctp_book_order news = NEWS_OF(row);
    CTP_PUT(news.terms.symbol, row->InstrumentID);
    CTP_PUT(news.exchange, row->ExchangeID);
    news.is_rejected = true;
    ctp_order_set_text(&news, why);
    return take(self, &news);
}

ctp_book_order *ctp_book_take_trade(ctp_book *self, const struct ctp_trade *row, int64_t now_ns, bool is_replayed)
{
    ctp_terms terms = {.side = ctp_side_read(row->Direction)};
    CTP_PUT(terms.symbol, row->InstrumentID);
    ctp_book_trade news = {.price = ctp_price_read(row->Price),
                           .came_ns = now_ns,
                           .is_replayed = is_replayed,
                           .lots = MAX(row->Volume, 0),
                           .offset = ctp_offset_read(row->OffsetFlag)};
    ctp_id_trim(news.id, row->TradeID);
    ctp_book_order *order = find_by_name(self, row->OrderSysID, &terms);
    if (!order && !(order = add_order(self, &terms)))
        return NULL;
    for (const ctp_book_trade *known = order->trades; known; known = known->next)
        if (strcmp(known->id, news.id) == 0)
            return NULL;
    if (self->trade_count == CTP_BOOK_TRADES) {
        self->has_overflowed = true;
        return NULL;
    }
    set_name(self, order, row->OrderSysID);
    CTP_PUT(order->exchange, row->ExchangeID);
    ctp_book_trade *trade = &self->trades[self->trade_count++];
    *trade = news;
    trade->order = order;
    *(order->last_trade ? &order->last_trade->next : &order->trades) = trade;
    order->last_trade = trade;
    order->lots_in_trades = (int32_t)MIN((int64_t)order->lots_in_trades + trade->lots, INT32_MAX);
    return order;
}
