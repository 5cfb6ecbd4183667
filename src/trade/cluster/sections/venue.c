/* The keys of [venue], and how it must fit the rest of the cluster. */
#include <string.h>

#include "ctp/upstream/library.h"
#include "ctp/upstream/plugins.h"
#include "msg/url.h"
#include "trade/cluster/keys.h"

#define AT(member) offsetof(venue_section, member)

static int is_comp_id(const void *field)
{
    const char *text = *(const char *const *)field;
    if (strlen(text) >= FIX_COMP_ID_SIZE)
        return error_set(-EINVAL, "'%s' is longer than %d characters", text, FIX_COMP_ID_SIZE - 1);
    return 0;
}

static int is_whole_seconds(const void *field)
{
    return *(const int64_t *)field % NS_PER_S == 0 ? 0 : error_set(-EINVAL, "FIX takes only whole seconds");
}

/* clang-format off */
static const cluster_key keys[] = {
    {"order_age", KEY_DURATION, AT(order_age_ns), .help = "an older order is rejected, not sent",
     .preset = 5 * NS_PER_S, .max = 24 * KEY_HOUR_NS},
    KEY_ROW_PARTITION,
    {"exchanges", KEY_TEXT, AT(exchanges), .help = "such as SHFE, INE; without it, all that no other venue names"},
    {"protocol", KEY_CHOICE, AT(protocol), .help = "what it speaks", .choices = {"fix44", "fixt11", "plugin"}},
    {"address", KEY_TEXT, AT(address), .help = "the exchange's host:port"},
    {"sender", KEY_TEXT, AT(sender), .help = "SenderCompID; TW and the partition by default", .check = is_comp_id},
    {"target", KEY_TEXT, AT(target), .help = "TargetCompID; the exchange's name by default", .check = is_comp_id},
    {"username", KEY_TEXT, AT(username), .help = "the Logon's user name"},
    {"password_file", KEY_PATH, AT(password_file), .help = "holds the Logon's password"},
    {"tls", KEY_CHOICE, AT(tls), .help = "encrypt, and check the exchange's certificate", .choices = {"no", "yes"}},
    {"tls_name", KEY_TEXT, AT(tls_name), .help = "the name in that certificate; the address's host by default"},
    {"tls_ca_file", KEY_PATH, AT(tls_ca_file), .help = "the certificates to trust; the system's by default"},
    {"tls_cert_file", KEY_PATH, AT(tls_cert_file), .help = "our certificate, if the exchange wants one"},
    {"tls_key_file", KEY_PATH, AT(tls_key_file), .help = "its key, unless tls_cert_file holds that too"},
    {"heartbeat", KEY_DURATION, AT(heartbeat_ns), .help = "FIX's HeartBtInt, in whole seconds", .min = NS_PER_S,
     .max = KEY_HOUR_NS, .check = is_whole_seconds},
    {"pace", KEY_INTEGER, AT(pace), .help = "the most orders and cancels in a second", .max = VENUE_PACE_MAX},
    {"reset_daily", KEY_CHOICE, AT(reset_daily), .help = "start each trading day at sequence number 1",
     .choices = {"no", "yes"}},
    {"reset_on_logon", KEY_CHOICE, AT(reset_on_logon), .help = "start each connection at sequence number 1",
     .choices = {"no", "yes"}},
    {"plugin", KEY_PATH, AT(plugin), .help = "a shared object written against venue.h, or ctp"},
    {"library", KEY_PATH, AT(library), .help = "the vendor's library that the plug-in loads"},
    {"logins", KEY_PATH, AT(logins), .help = "a private table of the accounts' logins at the broker"},
    {"contracts", KEY_TEXT, AT(contracts), .help = "the products and contracts that 'admin apply --ctp' asks for"},
    {"plugin_options", KEY_TEXT, AT(plugin_options), .help = "handed to the plug-in as they are"},
    {"replay", KEY_CHOICE, AT(replay), .choices = {"no", "yes", "simulator"},
     .help = "yes for a test venue that a replay may trade with; simulator if a proxy leads to [exchange]"},
    {0},
};
/* clang-format on */

/* A file that speaks of TLS must never end up with a plain connection. */
static int check_tls(const venue_section *venue, const char **key)
{
    static const char *const details[] = {"tls_name", "tls_ca_file", "tls_cert_file", "tls_key_file"};
    for (size_t i = 0; i < COUNT_OF(details); i++)
        if (!venue->tls && section_has(&venue->head, details[i]))
            return key_refuse(key, details[i], "it needs 'tls = yes'");
    if (venue->tls && venue->plugin)
        return key_refuse(key, "tls", "it is for FIX: a plug-in makes its own connection");
    if (venue->tls_key_file && !venue->tls_cert_file)
        return key_refuse(key, "tls_key_file", "it needs 'tls_cert_file'");
    return 0;
}

static int check_ctp(const venue_section *venue, const char **key)
{
    if (!venue->plugin && (venue->library || venue->logins))
        return key_refuse(key, venue->library ? "library" : "logins", "it goes with 'plugin'");
    if (!ctp_is_plugin(venue->plugin))
        return venue->contracts ? key_refuse(key, "contracts", "it goes with 'plugin = ctp'") : 0;
    if (!venue->library)
        return key_refuse(key, "plugin", "ctp needs 'library', the path of the broker's thosttraderapi_se.so");
    if (!venue->logins || venue->username || venue->password_file)
        return key_refuse(key,
                          venue->username        ? "username"
                          : venue->password_file ? "password_file"
                                                 : "plugin",
                          "ctp takes 'logins', a table of account, broker, user, password, app_id and auth_code");
    *key = venue->address ? "address" : NULL;
    return ctp_fronts_check(venue->address);
}

static int check(const cluster *layout, const section *head, const char **key)
{
    const venue_section *venue = SECTION_AS(venue_section, head);
    bool is_plugin = venue->protocol + VENUE_FIX44 == VENUE_PLUGIN;
    if (is_plugin != (venue->plugin != NULL))
        return key_refuse(key, is_plugin ? "protocol" : "plugin", "'plugin' and 'protocol = plugin' go together");
    if (is_plugin && venue->reset_on_logon)
        return key_refuse(key, "reset_on_logon", "it is for FIX: a plug-in logs on in its own way");
    if (!is_plugin && !venue->address)
        return error_set(-EINVAL, "it needs 'address', the exchange's host:port");
    TRY(check_tls(venue, key));
    TRY(check_ctp(venue, key));
    *key = "address";
    TRY(is_plugin ? 0 : address_check(venue->address));
    unsigned served = 0, sessions = 0;
    *key = "exchanges";
    TRY(cluster_parse_exchanges(venue->exchanges, &served));
    *key = NULL;
    for (uint32_t partition = 0; partition < layout->partitions; partition++)
        for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
            venue_settings settings;
            if (cluster_venue(layout, partition, (uint8_t)exchange) != venue)
                continue;
            TRY(cluster_venue_settings(layout, partition, (uint8_t)exchange, &settings));
            sessions++;
        }
    return sessions ? 0
                    : error_set(-EINVAL, "it would never be used: another [venue] comes before it for each exchange");
}

const section_type venue_section_type = {
    .help = "How the gateways reach one or more exchanges.",
    .size = sizeof(venue_section),
    .keys = keys,
    .check = check,
};
