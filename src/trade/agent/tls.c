/* TLS through OpenSSL, from 1.1.1. */
#include "trade/agent/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

struct tls_client {
    SSL_CTX *context;
    SSL *connection;
    BIO_METHOD *past_kernel;
    bool is_named; /* by a host name, which unlike an address is told to the peer */
    char name[];
};

static const char *reason(void)
{
    unsigned long code = ERR_get_error();
    const char *text =
        ERR_GET_LIB(code) == ERR_LIB_SYS ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return text ? text : "no reason was given";
}

static int load_files(SSL_CTX *context, const tls_options *options)
{
    const char *ca = options->ca_file, *key = options->key_file ? options->key_file : options->cert_file;
    if (!(ca ? SSL_CTX_load_verify_locations(context, ca, NULL) : SSL_CTX_set_default_verify_paths(context)))
        return error_set(-EINVAL, "%s: cannot read PEM certificates: %s", ca ? ca : "the system's store", reason());
    if (!options->cert_file)
        return 0;
    if (!SSL_CTX_use_certificate_chain_file(context, options->cert_file))
        return error_set(-EINVAL, "%s: cannot read a PEM certificate: %s", options->cert_file, reason());
    /* Without this, an encrypted key would wait for somebody at the terminal. */
    static char no_passphrase[] = "";
    SSL_CTX_set_default_passwd_cb_userdata(context, no_passphrase);
    if (!SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) || !SSL_CTX_check_private_key(context))
        return error_set(-EINVAL, "%s: cannot read an unencrypted PEM key of %s: %s", key, options->cert_file,
                         reason());
    return 0;
}

static int configure(tls_client *self, const tls_options *options)
{
    SSL_CTX *context = self->context = SSL_CTX_new(TLS_client_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION))
        return error_set(-EINVAL, "cannot set TLS up: %s", reason());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    X509_VERIFY_PARAM *checks = SSL_CTX_get0_param(context);
    /* An exchange may hand out its own certificate, and not its authority's. */
    X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
    X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    self->is_named = !X509_VERIFY_PARAM_set1_ip_asc(checks, self->name);
    /* OpenSSL takes an empty name for any, and a leading dot for any in that domain. */
    if (!self->name[0] || self->name[0] == '.' ||
        (self->is_named && !X509_VERIFY_PARAM_set1_host(checks, self->name, 0)))
        return error_set(-EINVAL, "'%s' is no name for a certificate", self->name);
    ERR_clear_error();
    return load_files(context, options);
}

int tls_open(const tls_options *options, tls_client **out)
{
    size_t size = strlen(options->name) + 1;
    tls_client *self = calloc(1, sizeof *self + size);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for TLS");
    memcpy(self->name, options->name, size);
    int result = configure(self, options);
    if (result < 0)
        tls_close(self);
    else
        *out = self;
    return result;
}

void tls_close(tls_client *self)
{
    if (!self)
        return;
    tls_end(self);
    SSL_CTX_free(self->context);
    BIO_meth_free(self->past_kernel);
    free(self);
}

static int result_for_bio(BIO *bio, int result, int direction)
{
    BIO_clear_retry_flags(bio);
    if (result == 0)
        BIO_set_flags(bio, BIO_FLAGS_SHOULD_RETRY | direction);
    return result > 0 ? result : -1;
}

static int read_bypass(BIO *bio, char *data, int size)
{
    return result_for_bio(bio, net_read(BIO_get_data(bio), data, (size_t)size), BIO_FLAGS_READ);
}

static int write_bypass(BIO *bio, const char *data, int size)
{
    return result_for_bio(bio, net_write(BIO_get_data(bio), data, (size_t)size), BIO_FLAGS_WRITE);
}

static long control_bypass(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static bool use_bypass(tls_client *self, net_connection *bypass)
{
    if (!self->past_kernel && (self->past_kernel = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "kernel bypass"))) {
        BIO_meth_set_read(self->past_kernel, read_bypass);
        BIO_meth_set_write(self->past_kernel, write_bypass);
        BIO_meth_set_ctrl(self->past_kernel, control_bypass);
    }
    BIO *bio = self->past_kernel ? BIO_new(self->past_kernel) : NULL;
    if (!bio)
        return false;
    BIO_set_data(bio, bypass);
    BIO_set_init(bio, 1);
    SSL_set_bio(self->connection, bio, bio);
    return true;
}

int tls_start(tls_client *self, int fd, net_connection *bypass)
{
    tls_end(self);
    self->connection = SSL_new(self->context);
    if (!self->connection || !(bypass ? use_bypass(self, bypass) : SSL_set_fd(self->connection, fd)) ||
        (self->is_named && !SSL_set_tlsext_host_name(self->connection, self->name)))
        return error_set(-ENOMEM, "cannot start TLS: %s", reason());
    return 0;
}

/* FIX shows for itself whether it was cut short, so no close_notify is sent or demanded. */
void tls_end(tls_client *self)
{
    SSL_free(self->connection);
    self->connection = NULL;
}

/* For a call that did not succeed: what it waits for, or an error. */
static int awaited(const tls_client *self, int returned, const char *what)
{
    int failure = SSL_get_error(self->connection, returned);
    if (failure == SSL_ERROR_WANT_READ || failure == SSL_ERROR_WANT_WRITE)
        return failure == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    long verdict = SSL_get_verify_result(self->connection);
    if (verdict != X509_V_OK)
        return error_set(-EACCES, "its certificate is not trusted for %s: %s", self->name,
                         X509_verify_cert_error_string(verdict));
    if (failure == SSL_ERROR_SSL)
        return error_set(-EPROTO, "%s: %s", what, reason());
    return error_set(-EPIPE, "%s: the connection has ended", what);
}

int tls_shake_hands(tls_client *self)
{
    ERR_clear_error();
    int returned = SSL_connect(self->connection);
    return returned == 1 ? 0 : awaited(self, returned, "the TLS handshake failed");
}

int tls_read(tls_client *self, void *data, size_t size)
{
    ERR_clear_error();
    int returned = SSL_read(self->connection, data, (int)MIN(size, INT_MAX));
    if (returned > 0)
        return returned;
    TRY(awaited(self, returned, "cannot read over TLS"));
    return 0;
}

int tls_write(tls_client *self, const void *data, size_t size)
{
    int written = 0, all = (int)MIN(size, INT_MAX);
    ERR_clear_error();
    while (written < all) {
        int returned = SSL_write(self->connection, (const char *)data + written, all - written);
        if (returned <= 0) {
            TRY(awaited(self, returned, "cannot write over TLS"));
            break;
        }
        written += returned;
    }
    return written;
}

bool tls_has_input(const tls_client *self)
{
    return self->connection && SSL_pending(self->connection) > 0;
}
