tickwire_test(test_shm_threads test_threads.c USES tw_msg LABELS unit threads)
tickwire_test(test_shm_cost test_cost.c USES tw_msg)
target_link_options(test_shm_cost PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)
