tickwire_test(test_sieve test_sieve.c USES tw_trade)
tickwire_test(test_hub test_hub.c USES tw_trade LABELS unit threads)
