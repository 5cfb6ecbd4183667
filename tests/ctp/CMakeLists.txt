tickwire_test(test_ctp_table test_table.c USES tw_ctp_table)
