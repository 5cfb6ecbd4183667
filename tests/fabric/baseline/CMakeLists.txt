tickwire_test(fabric_baseline_store test_store.c USES tw_fabric)
