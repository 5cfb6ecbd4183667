tickwire_test(test_handshake test_handshake.c USES tw_msg)
tickwire_test(test_session_sim test_session_sim.c USES tw_msg)

# For the system tests.
add_executable(named_relay named_relay.c)
target_link_libraries(named_relay PRIVATE tw_msg)
