tickwire_test(test_reconcile test_reconcile.c USES tw_trade)
tickwire_test(test_placement test_placement.c USES tw_trade)
