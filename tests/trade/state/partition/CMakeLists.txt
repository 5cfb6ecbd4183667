add_library(test_rig STATIC rig.c)
target_link_libraries(test_rig PUBLIC test_support tw_trade)

tickwire_test(test_recovery test_recovery.c USES test_rig)
tickwire_test(test_partition_snapshot test_snapshot.c USES test_rig)
tickwire_test(test_inquiry test_inquiry.c USES test_rig test_wire)
