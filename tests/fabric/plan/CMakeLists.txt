tickwire_test(fabric_plan_tree test_tree.c USES tw_fabric)
