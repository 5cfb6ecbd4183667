tickwire_test(test_report_log test_report_log.c USES tw_trade)
tickwire_test(test_queueing test_queueing.c USES tw_bench LABELS system)
