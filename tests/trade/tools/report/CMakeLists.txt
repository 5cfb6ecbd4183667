tickwire_test(test_series test_series.c USES tw_trade)
