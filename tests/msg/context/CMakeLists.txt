tickwire_test(test_msg_context test_context.c USES tw_msg)
tickwire_test(test_msg_scale test_scale.c USES tw_msg)
tickwire_test(test_msg_spinning test_spinning.c USES tw_msg)
target_link_options(test_msg_spinning PRIVATE LINKER:--wrap=epoll_ctl)
