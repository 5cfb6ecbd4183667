tickwire_test(test_shm_feed test_shm_feed.c USES tw_msg LABELS unit threads)
