/* The private table that gives each account its login at the broker. No sentence repeats a password or a code. */
#pragma once

#include "base/common.h"

/* An order's RequestID has room to say which of so many accounts it is for. */
enum { CTP_ACCOUNT_SIZE = 16, CTP_LOGIN_ACCOUNTS_MAX = 64, CTP_LOGINS_MAX = 64 };

typedef struct {
    char front[256]; /* empty for the section's address */
    char broker[11], user[16], investor[13];
    char password[41], app_id[33], auth_code[17];
    char accounts[CTP_LOGIN_ACCOUNTS_MAX][CTP_ACCOUNT_SIZE]; /* ours, in the file's order */
    unsigned account_count;
} ctp_login;

typedef struct {
    ctp_login *items;
    size_t count;
} ctp_logins;

/* Rows with one front, broker and investor make one login. Free it whatever the result. */
int ctp_logins_load(const char *path, ctp_logins *out);
void ctp_logins_free(ctp_logins *self);
/* The one with the same front, broker and investor, or NULL. */
ctp_login *ctp_logins_find(const ctp_logins *self, const ctp_login *like);
