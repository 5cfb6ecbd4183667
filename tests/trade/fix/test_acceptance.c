/*
 * QuickFIX's acceptor cases for FIX 4.4, against our framer, session and dictionary, on a fake clock.
 *
 * Field order, the values of times and the wording of Text are ignored. The application is the one that the cases
 * assume: it echoes orders and security definitions, and starts each connection at sequence number 1.
 */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "carrier.h"
#include "trade/fix/session.h"
#include "trade/fix/writer.h"
#include "wire.h"

enum { CASES = 59, SENT_MAX = 64, BODY_MAX = 512, POOL_MAX = 1 << 16 };

static fix_dictionary dictionary;

/* A list is gathered on the stack, because the lists of its groups go into the pool first. */
static const fix_member *read_members(char **rest)
{
    static fix_member pool[POOL_MAX];
    static size_t used;
    fix_member members[1024];
    size_t count = 0;
    for (char *word; (word = strsep(rest, " ")) && *word != '}';) {
        assert_true(count < COUNT_OF(members) && (count > 0 || *word != '{'));
        if (*word == '{')
            members[count - 1].group = read_members(rest);
        else
            members[count++] = (fix_member){.tag = (int32_t)strtol(word, NULL, 10), .required = strchr(word, '!')};
    }
    assert_true(used + count < POOL_MAX);
    used += count + 1;
    return memcpy(pool + used - count - 1, members, count * sizeof *members);
}

static void read_dictionary(const char *path)
{
    static char text[1 << 20];
    static fix_field_rule fields[2048];
    static fix_message_rule messages[256];
    assert_int_equal(setenv("DICTIONARY", path, 1), 0);
    assert_int_equal(setenv("FLATTEN", TICKWIRE_SOURCE_DIR "/tests/trade/fix/flatten_dictionary.py", 1), 0);
    FILE *lines = popen("/usr/bin/python3 \"$FLATTEN\" \"$DICTIONARY\"", "r");
    assert_non_null(lines);
    assert_in_range(fread(text, 1, sizeof text, lines), 1, sizeof text - 1);
    assert_int_equal(pclose(lines), 0);

    dictionary = (fix_dictionary){.fields = fields, .messages = messages};
    for (char *all = text, *rest; (rest = strsep(&all, "\n")) && *rest;) {
        const char *kind = strsep(&rest, " "), *name = strsep(&rest, " ");
        assert_true(name && dictionary.field_count < COUNT_OF(fields) && dictionary.message_count < COUNT_OF(messages));
        if (strcmp(kind, "field") == 0) {
            fix_format format = (fix_format)(*strsep(&rest, " ") - '0');
            fields[dictionary.field_count++] = (fix_field_rule){(int32_t)strtol(name, NULL, 10), format, rest};
        } else if (strcmp(kind, "message") == 0) {
            messages[dictionary.message_count++] = (fix_message_rule){name, read_members(&rest)};
        } else {
            *(strcmp(kind, "header") == 0 ? &dictionary.header : &dictionary.trailer) = read_members(&rest);
        }
    }
}

typedef struct {
    bool open;
    char input[2 * WIRE_MAX], output[8 * FIX_WRITE_MAX];
    size_t input_size, output_size, output_read;
} connection;

static struct {
    fix_session session;
    fix_writer writer;
    int64_t now_ns;
    connection connections[CARRIER_LINKS], *attached;
    struct {
        fix_stamp stamp;
        char body[BODY_MAX];
    } echoes[SENT_MAX];
    size_t echo_count;
} server;

static char *claim(void)
{
    assert_true(server.attached && server.attached->output_size + FIX_WRITE_MAX <= sizeof server.attached->output);
    return server.attached->output + server.attached->output_size;
}

static size_t index_of(const connection *link)
{
    return (size_t)(link - server.connections);
}

static void commit(char *out, size_t size)
{
    carrier_move(index_of(server.attached), false, out, size);
    server.attached->output_size += size;
}

static void send_admin(void *context, const fix_stamp *stamp, const fix_admin *admin, const fix_message *cause)
{
    (void)context;
    char *out = claim();
    commit(out, fix_write_admin(&server.writer, out, stamp, admin, cause));
}

static void send_echo(const fix_stamp *stamp, const char *body)
{
    char *out = claim();
    commit(out, fix_finish(&server.writer, out, stpcpy(fix_begin(&server.writer, out, stamp), body)));
}

static bool was_echoed(const fix_message *message)
{
    char field[64] = "";
    fix_add_text(field, TAG_CL_ORD_ID, fix_get(message, TAG_CL_ORD_ID));
    for (size_t i = 0; i < server.echo_count; i++)
        if (strstr(server.echoes[i].body, field))
            return true;
    return false;
}

static bool deliver(void *context, const fix_message *message)
{
    (void)context;
    if (message->type != FIX_NEW_ORDER && message->type != 'd')
        return false;
    if (fix_get_char(message, TAG_POSS_RESEND) == 'Y' && was_echoed(message))
        return true;
    assert_true(server.echo_count < SENT_MAX && message->size < BODY_MAX);
    char *body = server.echoes[server.echo_count].body, *at = body;
    for (const fix_field *field = message->fields; field < message->fields + message->count - 1; field++) {
        const fix_member *header = dictionary.header;
        while (header->tag != 0 && header->tag != field->tag)
            header++;
        if (header->tag == 0 || field->tag == TAG_POSS_RESEND)
            at = fix_add_text(at, field->tag, fix_value(message, field));
    }
    *at = '\0';
    server.echoes[server.echo_count].stamp = fix_session_stamp(&server.session, message->type, server.now_ns);
    send_echo(&server.echoes[server.echo_count++].stamp, body);
    return true;
}

static void resend(void *context, uint32_t first, uint32_t last)
{
    (void)context;
    for (size_t i = 0; i < server.echo_count; i++) {
        fix_stamp stamp = fix_session_restamp(&server.session, &server.echoes[i].stamp);
        if (stamp.seq < first || stamp.seq > last)
            continue;
        fix_session_gap_fill(&server.session, first, stamp.seq);
        send_echo(&stamp, server.echoes[i].body);
        first = stamp.seq + 1;
    }
    fix_session_gap_fill(&server.session, first, last + 1);
}

static void close_connection(connection *link, bool by_session)
{
    carrier_hang_up(index_of(link), by_session);
    link->open = false;
    if (link == server.attached)
        server.attached = NULL;
}

static void take_event(void *context, fix_event event, const char *sentence)
{
    (void)context;
    (void)sentence;
    if (event == FIX_EVENT_RESET)
        server.echo_count = 0;
    if (event == FIX_EVENT_HANG_UP)
        close_connection(server.attached, true);
}

static void attach(connection *link)
{
    const fix_identity identity = {"ISLD", "TW44", false};
    fix_session_init(&server.session, &identity, 0, &(fix_hooks){NULL, send_admin, deliver, resend, take_event});
    fix_writer_init(&server.writer, &identity);
    server.session.dictionary = &dictionary;
    server.echo_count = 0;
    server.attached = link;
    fix_session_connected(&server.session, server.now_ns);
}

static void feed(connection *link, const char *line)
{
    static fix_message first;
    assert_true(link->open && link->input_size < WIRE_MAX);
    size_t skipped, composed = wire_compose(link->input + link->input_size, line, server.now_ns);
    carrier_move(index_of(link), true, link->input + link->input_size, composed);
    link->input_size += composed;
    for (int size; link->open && (size = fix_frame(link->input, link->input_size, &skipped)) > 0;) {
        const char *data = link->input + skipped;
        if (!server.attached)
            attach(link);
        if (link == server.attached) {
            fix_session_receive(&server.session, data, size, server.now_ns);
        } else {
            /* The simulator's rule for a second connection. Neither case has one that would get in. */
            assert_true(fix_parse(&first, data, size));
            assert_false(
                fix_session_would_accept(&server.session, &first, server.now_ns, (char[FIX_ADMIN_TEXT_SIZE]){0}));
            close_connection(link, true);
        }
        link->input_size -= skipped + size;
        memmove(link->input, data + size, link->input_size);
    }
}

/* Time passes only where a case waits for something that has not come. */
static void wait_for_output_or_end(const connection *link)
{
    while (link->open && link->output_read == link->output_size) {
        server.now_ns = fix_session_due_ns(&server.session);
        assert_true(link == server.attached && server.now_ns != INT64_MAX);
        fix_session_timer(&server.session, server.now_ns);
    }
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The fields in sorted order, without what is ignored. */
static void normalise(const char *message, char out[WIRE_MAX])
{
    char copy[WIRE_MAX], *rest = copy, *fields[128];
    size_t count = 0;
    snprintf(copy, sizeof copy, "%s", message);
    for (char *field; (field = strsep(&rest, "|\001")) && *field && count < COUNT_OF(fields);) {
        long tag = strtol(field, NULL, 10);
        if (tag == TAG_SENDING_TIME || tag == TAG_TRANSACT_TIME || tag == TAG_ORIG_SENDING_TIME)
            field[strcspn(field, "=")] = '\0';
        if (tag != TAG_BODY_LENGTH && tag != TAG_CHECKSUM && tag != TAG_TEXT)
            fields[count++] = field;
    }
    qsort(fields, count, sizeof *fields, compare_words);
    *out = '\0';
    for (size_t i = 0; i < count; i++)
        out = stpcpy(stpcpy(out, fields[i]), "|");
}

static void expect(connection *link, const char *line)
{
    char wanted[WIRE_MAX], got[WIRE_MAX];
    size_t skipped;
    wait_for_output_or_end(link);
    int size = fix_frame(link->output + link->output_read, link->output_size - link->output_read, &skipped);
    if (size <= 0 || skipped != 0)
        fail_msg("the connection ended, where this was expected: %s", line);
    normalise(line, wanted);
    normalise(wire_show(link->output + link->output_read, size), got);
    assert_string_equal(got, wanted);
    link->output_read += size;
}

static void run_line(const char *line)
{
    char kind = *line++;
    connection *link = &server.connections[0];
    if ((line[0] == '1' || line[0] == '2') && line[1] == ',') {
        link += line[0] - '0';
        line += 2;
    }
    if (kind == 'I') {
        feed(link, line);
    } else if (kind == 'E') {
        expect(link, line);
    } else if (kind == 'e') {
        wait_for_output_or_end(link);
        if (link->output_read < link->output_size)
            fail_msg("a hang-up was expected, but this came: %s", link->output + link->output_read);
    } else if (kind == 'i' && strcmp(line, "CONNECT") == 0) {
        *link = (connection){.open = true};
        carrier_connect(index_of(link));
    } else {
        assert_true(kind == 'i' && strcmp(line, "DISCONNECT") == 0);
        close_connection(link, false);
    }
}

static glob_t files;

static void run_case(void **state)
{
    char *text;
    size_t size;
    assert_ok(file_read(*state, 1 << 20, &text, &size));
    memset(&server, 0, sizeof server);
    server.now_ns = 1539306000 * NS_PER_S;
    for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));)
        if (*line && *line != '#' && *line != ' ')
            run_line(line);
    free(text);
}

static void find_cases(void **state)
{
    (void)state;
    char pattern[PATH_MAX];
    assert_ok(path_format(pattern, "%s/*.def", test_shared("data/fix44/server")));
    read_dictionary(test_shared("data/fix44/FIX44.xml"));
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, CASES);
}

int main(void)
{
    const struct CMUnitTest first[] = {cmocka_unit_test(find_cases)};
    if (cmocka_run_group_tests(first, NULL, NULL) != 0)
        return 1;
    if (files.gl_pathc == 0)
        return 77;
    struct CMUnitTest tests[CASES];
    for (size_t i = 0; i < CASES; i++)
        tests[i] =
            (struct CMUnitTest){strrchr(files.gl_pathv[i], '/') + 1, run_case, .initial_state = files.gl_pathv[i]};
    carrier_start();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    carrier_stop();
    return failed;
}
