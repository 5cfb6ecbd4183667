#include "trade/tools/reconcile/pairing.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/error.h"
#include "trade/schema/names.h"

void pairing_free(pairing *self)
{
    hash_map *maps[] = {&self->aliases, &self->symbols, &self->account_at, &self->position_at, &self->trade_ids};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        hash_map_free(maps[i]);
    instruments_free(&self->instruments);
    free(self->leaders);
    free(self->accounts);
    free(self->positions);
    free(self->trades);
}

typedef struct {
    char owner, id[ACCOUNT_ID_SIZE];
} alias_key;

static int make_alias_key(whose owner, const char *id, alias_key *out)
{
    out->owner = (char)owner;
    name_pad(out->id, sizeof out->id, id);
    return name_is_valid(out->id, sizeof out->id) ? 0 : error_set(-EINVAL, "'%.40s' is not an account's id", id);
}

int pairing_alias(pairing *self, whose owner, const char *id, const char *leader)
{
    alias_key key;
    TRY(make_alias_key(owner, id, &key));
    TRY(array_reserve(&self->leaders, &self->leader_room, self->leader_count + 1, sizeof *self->leaders));
    name_pad(self->leaders[self->leader_count].id, ACCOUNT_ID_SIZE, leader);
    return hash_map_put_index(&self->aliases, HASH_OBJECT(key), self->leader_count++);
}

int pairing_set_day(pairing *self, uint32_t day)
{
    if (self->day && day && day != self->day)
        return error_set(-EINVAL, "this is of trading day %u, and the rest is of %u", day, self->day);
    self->day = day ? day : self->day;
    return 0;
}

int pairing_account(pairing *self, whose owner, const char *id)
{
    alias_key key;
    TRY(make_alias_key(owner, id, &key));
    size_t leader = hash_map_get_index(&self->aliases, HASH_OBJECT(key));
    id = leader == HASH_ABSENT ? id : self->leaders[leader].id;
    size_t at = hash_map_get_index(&self->account_at, hash_text(id));
    if (at != HASH_ABSENT)
        return (int)at;
    TRY(array_reserve(&self->accounts, &self->account_room, self->account_count + 1, sizeof *self->accounts));
    TRY(hash_map_put_index(&self->account_at, hash_text(id), self->account_count));
    paired_account *added = &self->accounts[self->account_count];
    *added = (paired_account){.is_ours = false};
    name_pad(added->id, sizeof added->id, id);
    for (funds_figure figure = 0; figure < FIGURES; figure++)
        added->fen[THEIRS][figure] = NOT_GIVEN;
    return (int)self->account_count++;
}

int pairing_position(pairing *self, const position_key *key, paired_position **out)
{
    size_t at = hash_map_get_index(&self->position_at, HASH_OBJECT(*key));
    if (at == HASH_ABSENT) {
        TRY(array_reserve(&self->positions, &self->position_room, self->position_count + 1, sizeof **out));
        TRY(hash_map_put_index(&self->position_at, HASH_OBJECT(*key), self->position_count));
        at = self->position_count++;
        self->positions[at] = (paired_position){.key = *key, .settle = {TW_NO_PRICE, TW_NO_PRICE}};
    }
    *out = &self->positions[at];
    return 0;
}

enum { ID_IS_FREE, ID_IS_SPENT };

static hash_key id_key(const listed_trade *trade)
{
    return (hash_key){trade, offsetof(listed_trade, booked_to)};
}

int pairing_spend_id(pairing *self, const listed_trade *ours)
{
    return hash_map_put_index(&self->trade_ids, id_key(ours), ID_IS_SPENT);
}

bool pairing_is_id_spent(const pairing *self, const listed_trade *theirs)
{
    return hash_map_get_index(&self->trade_ids, id_key(theirs)) == ID_IS_SPENT;
}

int pairing_add_trade(pairing *self, const listed_trade *trade)
{
    hash_key named = id_key(trade);
    if (trade->owner == THEIRS && trade->id[0]) {
        if (hash_map_get_index(&self->trade_ids, named) != HASH_ABSENT)
            return error_set(-EINVAL, "trade %s is listed twice", trade->id);
        TRY(hash_map_put_index(&self->trade_ids, named, ID_IS_FREE));
    }
    TRY(array_reserve(&self->trades, &self->trade_room, self->trade_count + 1, sizeof *trade));
    self->trades[self->trade_count++] = *trade;
    return 0;
}

int pairing_claim(pairing *self, uint32_t account, books_part part, const char *source)
{
    static const char *const names[PARTS] = {"funds", "positions", "trades"};
    const char **earlier = &self->accounts[account].sources[part];
    if (*earlier && (*earlier != source || part == PART_FUNDS))
        return error_set(-EINVAL, "the %s of %s have been given already, by %s", names[part],
                         self->accounts[account].id, *earlier);
    *earlier = source;
    return 0;
}

int pairing_spell(pairing *self, const char *symbol, position_key *key)
{
    const instrument *known = hash_map_get(&self->symbols, hash_text(symbol));
    if (!known && (known = instruments_match(&self->instruments, symbol)))
        TRY(hash_map_put(&self->symbols, hash_text(symbol), known));
    name_pad(key->symbol, sizeof key->symbol, known ? known->symbol : symbol);
    return name_is_valid(key->symbol, sizeof key->symbol) ? 0 : error_set(-EINVAL, "'%.40s' is not a contract", symbol);
}
