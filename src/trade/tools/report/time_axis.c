/* The axis of trading time: round clock times, a band for each break, and the trading days. */
#include <math.h>

#include "trade/tools/report/chart.h"
#include "trade/tools/report/figures.h"

enum { BREAKS_DRAWN = 40, DAYS_WITH_CLOCK = 6, LABELS_MAX = 24, LABELS_WANTED = 12 };

/* The least distance between labels, as a share of the axis: on a wide screen, and on a narrow one. */
#define CLOCK_ROOM 0.062
#define CLOCK_ROOM_NARROW 0.2
#define DAY_ROOM 0.11
#define DAY_ROOM_NARROW 0.3

typedef struct {
    const chart *chart;
    const timeline *times;
    bool has_labels, with_seconds;
    struct {
        double place;
        bool is_minor;
    } taken[LABELS_MAX];
    size_t count;
} clock_row;

static void offer(clock_row *row, const trading_session *session, int64_t time_ns)
{
    double place = timeline_place(row->times, MAX(time_ns, session->start_ns));
    bool is_minor = false;
    for (size_t i = 0; i < row->count; i++) {
        double distance = fabs(place - row->taken[i].place);
        if (distance < CLOCK_ROOM * (row->with_seconds ? 1.3 : 1))
            return;
        is_minor |= !row->taken[i].is_minor && distance < CLOCK_ROOM_NARROW * (row->with_seconds ? 1.3 : 1);
    }
    row->taken[row->count].place = place;
    row->taken[row->count++].is_minor = is_minor;
    figure label = figure_clock(time_ns, row->with_seconds);
    chart_tick(row->chart, place, row->has_labels ? label.text : NULL, is_minor);
}

/* A session's first and last ticks are often half a second inside it. */
static void offer_multiples(clock_row *row, int64_t step_ns, bool only_first)
{
    int64_t slack_ns = step_ns >= NS_PER_MINUTE ? NS_PER_S : 0;
    for (const trading_session *each = row->times->sessions; each < row->times->sessions + row->times->count; each++)
        for (int64_t time_ns = (each->start_ns - slack_ns + step_ns - 1) / step_ns * step_ns;
             time_ns <= each->end_ns + slack_ns; time_ns += step_ns) {
            offer(row, each, time_ns);
            if (only_first)
                break;
        }
}

/* Sessions' openings come first, and other round times take the room that is left. */
static void draw_clock(const chart *self, const timeline *times, bool has_labels)
{
    static const int steps_s[] = {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600};
    size_t step = 0;
    while (step + 1 < COUNT_OF(steps_s) && steps_s[step] * NS_PER_S * LABELS_WANTED < timeline_length_ns(times))
        step++;
    clock_row row = {.chart = self, .times = times, .has_labels = has_labels, .with_seconds = steps_s[step] < 60};
    offer_multiples(&row, MIN(steps_s[step], 900) * NS_PER_S, true);
    offer_multiples(&row, steps_s[step] * NS_PER_S, false);
    if (row.count == 0)
        offer(&row, times->sessions, times->sessions[0].start_ns);
}

static void draw_days(const chart *self, const run_history *history, bool has_labels)
{
    double last = -1, last_major = -1;
    for (const day_history *day = history->days; day < history->days + history->day_count; day++) {
        double place = timeline_place(&history->times, day->start_ns);
        bool has_room = place - last >= DAY_ROOM && place < 1 - DAY_ROOM / 2;
        bool is_minor = place - last_major < DAY_ROOM_NARROW || place > 1 - DAY_ROOM_NARROW * 2 / 3;
        int y = self->height + (history->day_count <= DAYS_WITH_CLOCK ? 34 : 18);
        if (!day->start_ns || (!has_room && history->day_count > BREAKS_DRAWN))
            continue;
        if (day > history->days)
            fprintf(self->out, "<line class='zero' x1='%.2f%%' x2='%.2f%%' y2='%d'/>", place * 100, place * 100,
                    self->height);
        if (!has_room)
            continue;
        last = place;
        last_major = is_minor ? last_major : place;
        if (has_labels)
            fprintf(self->out, "<text class='day%s' x='%.2f%%' y='%d'>%s</text>\n", is_minor ? " minor" : "",
                    place * 100, y, figure_date(day->trading_day).text);
    }
}

void chart_time_axis(const chart *self, const run_history *history, bool has_labels)
{
    const timeline *times = &history->times;
    for (size_t i = 1; i < times->count && times->count <= BREAKS_DRAWN && timeline_length_ns(times) > 0; i++) {
        double from = timeline_place(times, times->sessions[i - 1].end_ns);
        fprintf(self->out, "<rect class='break' x='%.2f%%' width='%.2f%%' height='%d'/>", from * 100,
                (timeline_place(times, times->sessions[i].start_ns) - from) * 100, self->height);
    }
    if (history->day_count <= DAYS_WITH_CLOCK)
        draw_clock(self, times, has_labels);
    draw_days(self, history, has_labels);
}

void chart_begin_time_tip(const chart *self, const timeline *times, size_t index)
{
    int64_t from_ns = timeline_moment(times, (double)index / CHART_TIPS);
    int64_t to_ns = timeline_moment(times, (double)(index + 1) / CHART_TIPS);
    chart_begin_tip(self);
    fprintf(self->out, "%s–%s", figure_moment(from_ns).text + sizeof "2018",
            to_ns - from_ns < NS_PER_DAY / 2 ? figure_clock(to_ns, true).text
                                             : figure_moment(to_ns).text + sizeof "2018");
}
