tickwire_test(test_shm_feed test_shm_feed.c USES tw_msg LABELS unit threads)
tickwire_test(test_feed_machines test_feed_machines.c world.c USES tw_msg)
tickwire_test(test_udp_feed test_udp_feed.c USES tw_msg)
target_link_options(test_udp_feed PRIVATE -Wl,--wrap=sendto)
