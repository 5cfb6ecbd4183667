tickwire_test(test_exchange test_exchange.c USES test_desk)
