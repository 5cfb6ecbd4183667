# With no argument the suite runs on shm.
tickwire_test(test_conformance main.c launcher.c peer.c messages.c waiting.c endings.c USES tw_msg)
add_test(NAME test_conformance_tcp COMMAND test_conformance tcp://127.0.0.1)
add_test(NAME test_conformance_tcp_poll COMMAND test_conformance tcp://127.0.0.1?class=order --poll)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/test.key "a key for tests, which keeps nothing secret\n")
add_test(NAME test_conformance_tcp_encrypted COMMAND test_conformance tcp://127.0.0.1?key_file=test.key --light)
set_tests_properties(test_conformance_tcp test_conformance_tcp_poll test_conformance_tcp_encrypted
                     PROPERTIES LABELS unit TIMEOUT 300)
