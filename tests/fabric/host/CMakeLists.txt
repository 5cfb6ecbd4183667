tickwire_test(test_host test_host.c USES tw_fabric)
