tickwire_test(test_tcp_listener test_listener.c USES tw_msg)
tickwire_test(test_tcp_resume test_resume.c ${PROJECT_SOURCE_DIR}/src/bench/resume_relay.c USES tw_msg)
tickwire_test(test_tcp_secrecy test_secrecy.c USES tw_msg)
target_compile_definitions(test_tcp_secrecy PRIVATE TEST_KEY_FILE="${PROJECT_BINARY_DIR}/tests/msg/conformance/test.key")
