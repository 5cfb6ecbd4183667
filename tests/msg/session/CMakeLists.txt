tickwire_test(test_handshake test_handshake.c USES tw_msg)
tickwire_test(test_session_sim test_session_sim.c USES tw_msg)
