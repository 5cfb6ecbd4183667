tickwire_test(test_number test_number.c)
tickwire_test(test_histogram test_histogram.c)
tickwire_test(test_file test_file.c)
tickwire_test(test_error test_error.c)
