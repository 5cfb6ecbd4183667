/* URLs and their options. One table in options.c gives each option's name, type, range and where it applies. */
#pragma once

#include <sys/socket.h>

#include "base/address.h"
#include "base/common.h"
#include "tickwire/msg.h"

enum { URL_NAME_MAX = 80, URL_TEXT_MAX = 128, KEY_SIZE = 32, MAX_MSG_LIMIT = 16 << 20, MAX_MSG_DEFAULT = 64 << 10 };
enum { LINK_NAME_SIZE = 32, LINK_PEER_SIZE = 64 };

typedef struct {
    int transport;                  /* TW_SHM, TW_TCP, TW_RDMA or TW_UDP; 0 if there is no address */
    char text[URL_TEXT_MAX];        /* "scheme://place", for sentences */
    struct sockaddr_storage socket; /* resolved IPv4 or IPv6 address and port; unused on shm */
    socklen_t socket_size;
} url_address;

typedef enum { WAIT_AUTO, WAIT_SPIN, WAIT_SLEEP } wait_mode;
typedef enum { CLASS_NONE, CLASS_ORDER, CLASS_MARKET, CLASS_BULK } traffic_class;
typedef enum { ENCRYPT_AUTO, ENCRYPT_YES, ENCRYPT_NO } encrypt_mode;
typedef enum { DELIVERY_AUTO, DELIVERY_SEND, DELIVERY_WRITE } delivery_mode;
typedef enum { POLLER_EPOLL, POLLER_POLL } poller_kind;

/* Every number is an int64_t so that the table can fill it. "0: unset" leaves the default to the transport. */
typedef struct {
    int64_t poller;     /* poller_kind; tw_open only */
    int64_t wait;       /* wait_mode */
    int64_t spin_ns;    /* how long WAIT_AUTO spins before it sleeps */
    int64_t timeout_ns; /* of TW_WAIT; -1: for ever */
    int64_t max_msg;    /* 0: unset, which is MAX_MSG_DEFAULT on a link */
    int64_t buffer;     /* bytes of ring per direction; 0: unset */
    int64_t depth;      /* RDMA receives posted per link or feed; 0: unset */
    int64_t class;      /* traffic_class */
    int64_t tos;        /* -1: unset. Read it through options_tos. */
    url_address from;   /* the local IP, with port 0; transport is 0 if unset */
    url_address alt;    /* a link's second address, or a feed's B side; transport is 0 if unset */
    bool keyed;
    uint8_t key[KEY_SIZE]; /* a hash of key_file='s contents */

    /* Links. */
    int64_t connect_timeout_ns; /* -1: for ever */
    int64_t retry_ns;           /* the longest pause between attempts to connect */
    int64_t handshake_timeout_ns;
    int64_t backlog;         /* half-open handshakes that a listener holds */
    int64_t resume_ns;       /* -1: unset, so the peer decides */
    int64_t peer_timeout_ns; /* 0: none */
    int64_t linger_ns;
    int64_t ack_timeout_ns; /* how long an RDMA device waits before it sends again; 0: unset */
    int64_t delivery;       /* delivery_mode */
    int64_t encrypt;        /* encrypt_mode */

    /* Named links, which no URL can ask for: see named.h. */
    struct link_keyring *keyring; /* a listener's */
    char name[LINK_NAME_SIZE];    /* the connector's, padded with zeros */
    uint8_t name_key[KEY_SIZE];   /* a hash of its secret */
    char peer[LINK_PEER_SIZE];    /* where an accepted link came from */

    /* Feeds. */
    int64_t rate;              /* bytes a second; 0: no pacing */
    int64_t history;           /* 0: unset */
    int64_t window;            /* datagrams that a subscriber holds while it waits for a repair; 0: unset */
    int64_t repair_timeout_ns; /* -1: for ever */
    int64_t ttl;
    url_address alt_from; /* as `from`, for the B side */
} msg_options;

typedef struct {
    url_address address;
    msg_options options;
} msg_url;

typedef enum { USE_CONTEXT = 1, USE_LINK = 2, USE_FEED = 4 } url_use;

extern const msg_options options_default;

/* Applies "a=1&b=2" to `options`. `transport` is the scheme of an alt= or from= that names none. */
int options_parse(const char *query, url_use use, int transport, msg_options *options);
/* Checks what options_parse would, except the values that name a host or a file. */
int options_check_spelling(const char *query, url_use use);
/* The key that key_file= takes from a file. */
int options_read_key(const char *path, uint8_t key[KEY_SIZE]);
/* The same from such a file's bytes. Gives how many of them count. */
size_t options_hash_key(const char *data, size_t size, uint8_t key[KEY_SIZE]);
/* Whether they are those of a named link or its listener. */
bool options_are_named(const msg_options *options);
/* The ToS byte that tos= or class= asks for, or -1 if neither was given. */
int options_tos(const msg_options *options);

int url_parse(const char *text, url_use use, const msg_options *defaults, msg_url *out);
/* Finds the mistakes in a URL that would be mistakes on any host: it resolves no name and opens no file. */
int url_check(const char *text, url_use use);
/* Reads `length` bytes of "scheme://place", or of "place" alone if `transport` is not 0. */
int url_address_parse(const char *text, size_t length, int transport, url_address *out);
/* Reads an IP address or host name that has no port. */
int url_host_parse(const char *text, int transport, url_address *out);
/* The NAME of shm://NAME. */
const char *url_name(const url_address *address);
const char *url_scheme(int transport);
