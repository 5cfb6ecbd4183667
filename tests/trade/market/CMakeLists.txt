tickwire_test(test_calendar test_calendar.c USES tw_trade)
tickwire_test(test_instruments test_instruments.c USES tw_trade)
tickwire_test(test_ticks test_ticks.c USES tw_trade)
tickwire_test(test_official_prices test_official_prices.c USES tw_trade)
