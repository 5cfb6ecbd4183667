tickwire_test(test_reconcile test_reconcile.c USES tw_trade)
