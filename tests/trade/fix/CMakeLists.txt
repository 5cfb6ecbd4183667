add_library(test_wire STATIC wire.c)
target_link_libraries(test_wire PUBLIC test_support tw_trade)

tickwire_test(test_fix_codec test_codec.c USES test_wire)
tickwire_test(test_fix_acceptance test_acceptance.c carrier_memory.c USES test_wire)
