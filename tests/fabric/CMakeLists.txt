tickwire_test(test_findings test_findings.c USES tw_fabric)
