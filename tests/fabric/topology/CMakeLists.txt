tickwire_test(test_topology_checks test_topology_checks.c USES tw_fabric)
tickwire_test(test_speed test_speed.c USES tw_fabric)
