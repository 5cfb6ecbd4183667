#include <unistd.h>

#include "base/address.h"
#include "support/test.h"

static void an_address_is_written_as_it_is_read(void **state)
{
    (void)state;
    const char *pairs[][2] = {{"127.0.0.1:80", "127.0.0.1:80"}, {"[::1]:65535", "[::1]:65535"}, {"*:0", "0.0.0.0:0"}};
    socket_address address;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_ok(address_resolve(pairs[i][0], &address));
        address_text written = address_format(&address);
        assert_string_equal(written.text, pairs[i][1]);
    }
    const char *wrong[] = {"", "host", ":80", "[::1]", "host:", "host:65536", "host:http"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(address_check(wrong[i]), -EINVAL);
}

static void a_reserved_port_can_be_listened_on_once(void **state)
{
    (void)state;
    socket_address address;
    assert_ok(address_resolve_host("127.0.0.1", &address));
    int reserved = address_reserve(&address), listener = address_listen(&address, 1);
    assert_true(reserved >= 0 && listener >= 0 && address_port(&address.storage) != 0);
    int descriptors = test_count_descriptors();
    assert_int_equal(address_listen(&address, 1), -EADDRINUSE);
    assert_error_has("cannot listen on 127.0.0.1:");
    assert_int_equal(test_count_descriptors(), descriptors);
    close(listener);
    close(reserved);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_is_written_as_it_is_read),
        cmocka_unit_test(a_reserved_port_can_be_listened_on_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
