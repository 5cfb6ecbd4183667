tickwire_test(test_counters test_counters.c USES tw_trade)
tickwire_test(test_joiner test_joiner.c USES tw_trade)
