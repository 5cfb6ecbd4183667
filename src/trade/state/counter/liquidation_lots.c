/*
 * Chooses the lots that a liquidation closes: first those that free the most for each lot, and for the last of them the
 * one that is just enough. Where only the larger side is charged and the two are level, lots of both go together.
 */
#include "trade/state/counter/liquidation.h"

#define FOR_EACH_LEG(self, leg)                                                                                        \
    for (size_t at = 0; at < (self)->count * SIDES * LEGS && ((leg) = leg_at(self, at)); at++)

static trial_leg *leg_at(const trial_account *self, size_t at)
{
    return &self->positions[at / LEGS / SIDES].legs[at / LEGS % SIDES][at % LEGS];
}

static int64_t cost_of_oldest(const position_side *lots_held, int32_t lots)
{
    int64_t cost = 0;
    for (const open_lots *each = lots_held->oldest; each && lots > 0; lots -= each->lots, each = each->next)
        cost += each->price * MIN(lots, each->lots);
    return cost;
}

/* Each lot may fill alone, and each fill's fee is rounded. */
static int64_t fee_at_most(const holding *held, fee_kind kind, int64_t price, int32_t lots)
{
    const uint64_t under_half_a_fen = UINT64_C(499999999999);
    exact_money fee = money_fee(&held->pays.fees[kind], price * held->listing->terms.multiplier, 1);
    return money_round(fee + under_half_a_fen) * lots;
}

/* Takes the side's closes out of `left`, and gives what they bring in. */
static int64_t close_side(const trial_position *position, unsigned side, position_side *left)
{
    const listing *contract = position->held->listing;
    const trial_leg *legs = position->legs[side];
    int32_t planned = legs[LEG_ANY].closing + legs[LEG_TODAY].closing;
    int32_t lots = MIN(planned + legs[LEG_ANY].forced + legs[LEG_TODAY].forced, side_lots(left));
    int32_t today = contract->splits_today              ? legs[LEG_TODAY].closing + legs[LEG_TODAY].forced
                    : contract->terms.close_today_first ? lots
                                                        : lots - left->yesterday;
    today = MIN(MAX(today, 0), left->today);
    int32_t yesterday = MIN(lots - today, left->yesterday);
    int64_t today_cost = cost_of_oldest(left, today);
    int64_t gain = (position->forced_values[side] + position->prices[side] * planned - today_cost -
                    left->yesterday_price * yesterday) *
                   contract->terms.multiplier;
    left->today -= today;
    left->yesterday -= yesterday;
    left->today_cost -= today_cost;
    return money_profit(side == SIDE_LONG ? gain : -gain) -
           fee_at_most(position->held, FEE_CLOSE_TODAY, position->fee_prices[side], today) -
           fee_at_most(position->held, FEE_CLOSE, position->fee_prices[side], yesterday);
}

static int64_t pool_margin(const trial_position *position)
{
    return position->pool ? MAX(position->pool->margin[SIDE_LONG], position->pool->margin[SIDE_SHORT]) : 0;
}

void trial_revalue(trial_account *self, trial_position *position)
{
    holding left = *position->held;
    int64_t cash = 0, mark = left.listing->kept.last;
    bool is_remarked = false;
    for (unsigned side = 0; side < SIDES; side++)
        cash += close_side(position, side, &left.sides[side]);
    /* With no ticks, its own fills mark the lots that stay. If both sides close, the worse price may come last. */
    for (unsigned side = 0; side < SIDES && position->is_marked_by_fills; side++) {
        int64_t price = position->prices[side];
        if (!price || side_lots(&left.sides[side]) == side_lots(&position->held->sides[side]))
            continue;
        if (!is_remarked || holding_profit_at(&left, price) < holding_profit_at(&left, mark))
            mark = price;
        is_remarked = true;
    }
    self->margin -= pool_margin(position);
    for (unsigned side = 0; side < SIDES; side++) {
        int64_t margin = holding_margin_at(self->counter, &left, side, mark);
        *(position->pool ? &position->pool->margin[side] : &self->margin) += margin - position->margins[side];
        position->margins[side] = margin;
    }
    self->margin += pool_margin(position);
    int64_t open_profit = mark ? holding_profit_at(&left, mark) : 0;
    self->open_profit += open_profit - position->open_profit;
    self->cash += cash - position->cash;
    position->open_profit = open_profit;
    position->cash = cash;
}

static void set_closing(trial_account *self, trial_leg *leg, int32_t lots)
{
    leg->closing = lots;
    trial_revalue(self, leg->position);
}

static int64_t side_margin(const trial_leg *leg, unsigned side)
{
    return leg->position->pool->margin[side];
}

/* The fewest more lots that bring the leg's side of its pool down to `level`, or all that it has. */
static int32_t lots_to_level(trial_account *self, trial_leg *leg, int64_t level)
{
    int32_t before = leg->closing, low = 0, high = leg->closable - before;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        set_closing(self, leg, before + middle);
        if (side_margin(leg, leg->side) <= level)
            high = middle;
        else
            low = middle + 1;
    }
    set_closing(self, leg, before);
    return low;
}

/* Closing some lots of one leg, and as many of a leg on the other side of its pool as keep that side no larger. */
typedef struct {
    trial_leg *leg, *partner;
    int32_t lots, partner_lots;
    int64_t available; /* afterwards */
} move;

static void move_make(trial_account *self, move *step, int32_t lots)
{
    step->lots = lots;
    set_closing(self, step->leg, step->leg->closing + lots);
    if (step->partner) {
        step->partner_lots = lots_to_level(self, step->partner, side_margin(step->leg, step->leg->side));
        set_closing(self, step->partner, step->partner->closing + step->partner_lots);
    }
    step->available = trial_available(self);
}

static void move_try(trial_account *self, move *step, int32_t lots)
{
    move_make(self, step, lots);
    set_closing(self, step->leg, step->leg->closing - lots);
    if (step->partner)
        set_closing(self, step->partner, step->partner->closing - step->partner_lots);
}

/* As far as each of its lots frees as much as the first. */
static int32_t move_reach(trial_account *self, const move *step)
{
    trial_leg *leg = step->leg, *partner = step->partner;
    int32_t left = leg->closable - leg->closing, before = partner ? partner->closing : 0;
    if (!leg->position->pool)
        return left;
    if (partner)
        set_closing(self, partner, partner->closable);
    int64_t level = side_margin(leg, !leg->side);
    if (partner)
        set_closing(self, partner, before);
    return level == 0 ? left : MAX(lots_to_level(self, leg, level) - 1, 1);
}

/* Takes it as far as it reaches, or is enough. */
static void move_size(trial_account *self, move *step)
{
    int32_t low = 1, high = move_reach(self, step);
    move_try(self, step, high);
    if (step->available < 0)
        return;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        move_try(self, step, middle);
        if (step->available >= 0)
            high = middle;
        else
            low = middle + 1;
    }
    move_try(self, step, high);
}

/* The leg on the other side of the pool whose next lot bears the most margin. */
static trial_leg *find_partner(trial_account *self, const trial_leg *leg)
{
    trial_leg *best = NULL, *other;
    int64_t most = 0;
    FOR_EACH_LEG (self, other) {
        if (other->position->pool != leg->position->pool || other->side == leg->side ||
            other->closing == other->closable)
            continue;
        int64_t before = side_margin(other, other->side);
        set_closing(self, other, other->closing + 1);
        int64_t freed = before - side_margin(other, other->side);
        set_closing(self, other, other->closing - 1);
        if (freed > most) {
            most = freed;
            best = other;
        }
    }
    return best;
}

/* What is freed beyond the need counts for nothing. Of two that are equal so, the one that frees less is better. */
static bool is_better(const move *step, const move *best, int64_t available)
{
    if (step->available <= available || !best->leg)
        return step->available > available;
    __int128 ours = (__int128)(MIN(step->available, 0) - available) * (best->lots + best->partner_lots);
    __int128 theirs = (__int128)(MIN(best->available, 0) - available) * (step->lots + step->partner_lots);
    return ours > theirs || (ours == theirs && step->available < best->available);
}

/* Closing the smaller side of a pool frees no margin, and takes a hedge away. */
static move find_best_move(trial_account *self)
{
    move best = {.leg = NULL};
    int64_t available = trial_available(self);
    trial_leg *leg;
    FOR_EACH_LEG (self, leg) {
        bool is_pooled = leg->position->pool;
        if (leg->closing == leg->closable || (is_pooled && side_margin(leg, leg->side) < side_margin(leg, !leg->side)))
            continue;
        move steps[] = {{.leg = leg}, {.leg = leg, .partner = is_pooled ? find_partner(self, leg) : NULL}};
        for (move *step = steps; step <= steps + (steps[1].partner != NULL); step++) {
            move_size(self, step);
            if (is_better(step, &best, available))
                best = *step;
        }
    }
    return best;
}

/* A later move can make lots of an earlier one needless. */
static void spare_lots(trial_account *self)
{
    int64_t goal = MIN(trial_available(self), 0);
    for (bool has_spared = true; has_spared;) {
        has_spared = false;
        trial_leg *leg;
        FOR_EACH_LEG (self, leg) {
            int32_t low = 0, high = leg->closing, before = high;
            for (int32_t middle = high - 1; low < high; middle = low + (high - low) / 2) {
                set_closing(self, leg, middle);
                if (trial_available(self) >= goal)
                    high = middle;
                else
                    low = middle + 1;
            }
            if (before > 0)
                set_closing(self, leg, high);
            has_spared |= high < before;
        }
    }
}

bool trial_choose_closes(trial_account *self, unsigned most_legs)
{
    bool is_whole = true;
    for (unsigned legs = 0; trial_available(self) < 0;) {
        move best = find_best_move(self);
        if (!best.leg)
            break;
        legs += best.leg->closing == 0;
        legs += best.partner && best.partner->closing == 0;
        if (!(is_whole = legs <= most_legs))
            break;
        move_make(self, &best, best.available >= 0 ? MAX(best.lots - 1, 1) : best.lots);
    }
    spare_lots(self);
    return is_whole;
}
