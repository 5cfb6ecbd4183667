#include "trade/cluster/covers.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "trade/market/products.h"
#include "trade/schema/names.h"

static int by_symbol(const void *a, const void *b)
{
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

static const instrument **find_product(const covers_index *self, const char *name)
{
    const instrument **alike = NULL;
    for (const instrument **each = self->products; each < self->products + self->product_count; each++) {
        if (strcmp((*each)->product, name) == 0)
            return each;
        if (strcasecmp((*each)->product, name) == 0)
            alike = each;
    }
    return alike;
}

int covers_open(covers_index *self, const table *rows, const instrument_list *instruments)
{
    *self = (covers_index){instruments, calloc(instruments->count + 1, sizeof(instrument *)),
                           calloc(instruments->count + 1, sizeof(instrument *)), 0};
    if (!self->by_symbol || !self->products)
        return error_set(-ENOMEM, "not enough memory");
    for (size_t i = 0; i < instruments->count; i++) {
        const instrument *contract = self->by_symbol[i] = &instruments->items[i];
        const instrument **product = find_product(self, contract->product);
        if (!product || strcmp((*product)->product, contract->product) != 0)
            self->products[self->product_count++] = contract;
        else if (contract->long_margin > (*product)->long_margin)
            *product = contract;
    }
    _Static_assert(offsetof(instrument, symbol) == 0, "a contract starts with its name");
    qsort((void *)self->by_symbol, instruments->count, sizeof(instrument *), by_symbol);
    bool has_one =
        table_has(rows, COVERS_SYMBOL) || table_has(rows, COVERS_PRODUCT) || table_has(rows, COVERS_EXCHANGE);
    return has_one ? 0 : table_missing(rows, COVERS_PRODUCT);
}

void covers_close(covers_index *self)
{
    free((void *)self->by_symbol);
    free((void *)self->products);
}

static int read_product(const covers_index *self, table *rows, size_t column, char out[TW_SYMBOL_SIZE],
                        const instrument **listed)
{
    char code[8];
    const char *text = table_text(rows, column), *name = product_code_of(text, code) ? code : text;
    const instrument **known = find_product(self, name);
    instrument named;
    if (!known && (product_describe(name, -1, &named) <= 0 || strcmp(named.symbol, named.product) != 0))
        return table_error(rows, column, "'%.40s' is no product of the instruments file, nor of any exchange", text);
    *listed = known ? *known : NULL;
    memcpy(out, known ? (*known)->product : named.product, sizeof named.product);
    return 0;
}

static int read_symbol(const covers_index *self, table *rows, char out[TW_SYMBOL_SIZE], const instrument **listed)
{
    const char *text = table_text(rows, COVERS_SYMBOL);
    const instrument *const *found = (const instrument *const *)bsearch(
        (const void *)&text, (const void *)self->by_symbol, self->instruments->count, sizeof(instrument *), by_symbol);
    *listed = found && strcmp((*found)->symbol, text) == 0 ? *found : instruments_match(self->instruments, text);
    /* CTP answers a question about a contract's fee with its product's. */
    if (!*listed && !strpbrk(text, "0123456789"))
        return read_product(self, rows, COVERS_SYMBOL, out, listed);
    instrument named;
    if (*listed) {
        named = **listed;
    } else if (product_describe(text, -1, &named) > 0 && symbol_is_future(named.symbol)) {
        product_shorten(&named);
    } else {
        return table_error(rows, COVERS_SYMBOL, "'%.40s' is not among the instruments", text);
    }
    char product[TW_SYMBOL_SIZE];
    const instrument *of_product;
    if (!table_is_absent(rows, COVERS_PRODUCT) && strcmp(table_text(rows, COVERS_PRODUCT), "*") != 0) {
        TRY(read_product(self, rows, COVERS_PRODUCT, product, &of_product));
        if (strcasecmp(product, named.product) != 0)
            return table_error(rows, COVERS_PRODUCT, "%s is not of the product %s", named.symbol, product);
    }
    memcpy(out, named.symbol, TW_SYMBOL_SIZE);
    return 0;
}

int covers_read(const covers_index *self, table *rows, char out[TW_SYMBOL_SIZE], const instrument **listed)
{
    bool is_all = false;
    memset(out, 0, TW_SYMBOL_SIZE);
    *listed = NULL;
    for (size_t column = COVERS_SYMBOL; column < COVERS_COLUMNS; column++) {
        bool is_any = strcmp(table_text(rows, column), "*") == 0;
        is_all |= is_any;
        if (is_any || table_is_absent(rows, column))
            continue;
        if (column != COVERS_EXCHANGE)
            return column == COVERS_SYMBOL ? read_symbol(self, rows, out, listed)
                                           : read_product(self, rows, column, out, listed);
        int exchange = exchange_parse(table_text(rows, column));
        if (exchange < 0)
            return table_blame(rows, column), -EINVAL;
        name_pad(out, TW_SYMBOL_SIZE, exchange_name((exchange_id)exchange));
        return 0;
    }
    size_t column = table_has(rows, COVERS_PRODUCT)  ? COVERS_PRODUCT
                    : table_has(rows, COVERS_SYMBOL) ? COVERS_SYMBOL
                                                     : COVERS_EXCHANGE;
    return is_all ? 0 : table_error(rows, column, "a row needs a symbol, a product or an exchange, or * for all");
}
