tickwire_test(test_tcp_listener test_listener.c USES tw_msg)
tickwire_test(test_tcp_resume test_resume.c ${PROJECT_SOURCE_DIR}/src/bench/resume_relay.c USES tw_msg)
