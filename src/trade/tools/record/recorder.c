#include "trade/tools/record/recorder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text/csv_write.h"
#include "trade/market/calendar.h"

enum { ROW_BYTES_MAX = 2048, BATCH_BYTES = 64 << 10 };

static const char header[] =
    "symbol,trading_day,time,last,bid,bid_lots,ask,ask_lots,total_volume,total_turnover,open_interest,upper_limit,"
    "lower_limit,pre_settle,open,high,low,settlement,bid2,bid_lots2,ask2,ask_lots2,bid3,bid_lots3,ask3,ask_lots3,bid4,"
    "bid_lots4,ask4,ask_lots4,bid5,bid_lots5,ask5,ask_lots5,received,stale\n";

int recorder_open(recorder *self, const char *folder)
{
    *self = (recorder){.folder = folder, .folder_fd = -1, .fd = -1};
    TRY(folder_create(folder));
    if ((self->folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 || access(folder, W_OK) != 0)
        return error_errno("cannot write in %s", folder);
    if (flock(self->folder_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(-EBUSY, "another recorder is writing in %s", folder);
    return (self->rows = open_memstream(&self->text, &self->text_size)) ? 0 : error_errno("cannot record");
}

int recorder_flush(recorder *self, bool to_disk)
{
    if (fflush(self->rows) != 0)
        return error_errno("cannot record");
    if (self->fd < 0)
        return 0;
    int result = file_write_all(self->fd, self->text, self->text_size, self->path);
    self->size += result == 0 ? (int64_t)self->text_size : 0;
    rewind(self->rows);
    /* A full disk takes part of a row. */
    if (result < 0 && ftruncate(self->fd, self->size) != 0)
        return error_wrap(result, "the last row is cut short");
    TRY(result);
    return to_disk && fdatasync(self->fd) != 0 ? error_errno("cannot write %s", self->path) : 0;
}

/* A power cut can leave part of a row, or zeros. So can a kill, in the instant that a write passes a page's end. */
static int drop_torn_row(recorder *self)
{
    char block[ROW_BYTES_MAX];
    int64_t whole = self->size;
    for (const char *end = NULL; !end && whole > 0;) {
        size_t size = (size_t)MIN(whole, (int64_t)sizeof block);
        whole -= (int64_t)size;
        if (pread(self->fd, block, size, whole) != (ssize_t)size)
            return error_errno("cannot read %s", self->path);
        if ((end = memrchr(block, '\n', size)))
            whole += end - block + 1;
    }
    if (whole == self->size)
        return 0;
    log_line("%s ended in the middle of a row, and that part is dropped", self->path);
    self->size = whole;
    return ftruncate(self->fd, whole) == 0 ? 0 : error_errno("cannot write %s", self->path);
}

static int open_day(recorder *self, uint32_t trading_day)
{
    TRY(recorder_flush(self, true));
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
    TRY(path_format(self->path, "%s/%08u.csv", self->folder, trading_day));
    if (access(self->path, F_OK) != 0)
        TRY(file_replace(self->path, header, strlen(header), 0644));
    char start[sizeof header] = "";
    if ((self->fd = open(self->path, O_RDWR | O_APPEND | O_CLOEXEC)) < 0 ||
        pread(self->fd, start, strlen(header), 0) < 0 || (self->size = lseek(self->fd, 0, SEEK_END)) < 0)
        return error_errno("cannot open %s", self->path);
    if (strcmp(start, header) != 0)
        return error_set(-EEXIST, "%s has other columns than a recording, and is kept: move it away", self->path);
    self->trading_day = trading_day;
    return drop_torn_row(self);
}

static void put_price(csv_writer *row, int64_t price)
{
    if (price == TW_NO_PRICE)
        csv_put_text(row, "");
    else
        csv_put_decimal(row, price, PRICE_DECIMALS, 0);
}

/* In Beijing time, and always with nine decimals, so that one format reads the whole column. */
static void put_moment(csv_writer *row, int64_t time_ns)
{
    char moment[MOMENT_TEXT_MAX], text[2 * MOMENT_TEXT_MAX] = "";
    if (time_ns > 0)
        snprintf(text, sizeof text, "%s%06d", calendar_format(moment, time_ns), (int)(time_ns % NS_PER_MS));
    csv_put_text(row, text);
}

static void put_level(csv_writer *row, tw_level level)
{
    put_price(row, level.bid);
    csv_put_integer(row, level.bid_lots);
    put_price(row, level.ask);
    csv_put_integer(row, level.ask_lots);
}

int recorder_add(recorder *self, const tw_tick *tick)
{
    if (tick->trading_day != self->trading_day || self->fd < 0)
        TRY(open_day(self, tick->trading_day));
    csv_writer row = {.out = self->rows};
    csv_put_text(&row, tick->symbol);
    csv_put_integer(&row, tick->trading_day);
    put_moment(&row, tick->time_ns);
    put_price(&row, tick->last);
    put_level(&row, (tw_level){tick->bid, tick->ask, tick->bid_lots, tick->ask_lots});
    csv_put_integer(&row, tick->volume);
    csv_put_decimal(&row, tick->turnover, MONEY_DECIMALS, 0);
    csv_put_integer(&row, tick->open_interest);
    const int64_t prices[] = {tick->upper_limit, tick->lower_limit, tick->pre_settle, tick->open,
                              tick->high,        tick->low,         tick->settle};
    for (size_t i = 0; i < COUNT_OF(prices); i++)
        put_price(&row, prices[i]);
    for (size_t i = 0; i < TW_DEEPER_LEVELS; i++)
        put_level(&row, tick->deeper[i]);
    put_moment(&row, tick->received_ns);
    csv_put_integer(&row, tick->flags & TW_TICK_STALE);
    csv_end_row(&row);
    return ftell(self->rows) >= BATCH_BYTES ? recorder_flush(self, false) : 0;
}

void recorder_close(recorder *self)
{
    if (self->rows)
        fclose(self->rows);
    free(self->text);
    if (self->fd >= 0)
        close(self->fd);
    if (self->folder_fd >= 0)
        close(self->folder_fd);
}
