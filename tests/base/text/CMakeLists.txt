tickwire_test(test_lines test_lines.c USES tw_text)
tickwire_test(test_table test_table.c USES tw_text)
