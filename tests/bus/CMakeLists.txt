add_library(bus_tally STATIC tally.c)
target_link_libraries(bus_tally PUBLIC test_support)
add_library(bus_fixture STATIC fixture.c)
target_link_libraries(bus_fixture PUBLIC bus_tally tw_bus)

tickwire_test(test_bus_record test_record.c)
tickwire_test(test_bus_frames test_frames.c USES tw_bus)
tickwire_test(test_bus_member test_member.c USES bus_fixture)
tickwire_test(test_bus_damage test_damage.c USES bus_fixture)
tickwire_test(test_bus_copy test_copy.c USES bus_fixture LABELS unit threads)
tickwire_test(test_bus_group test_group.c USES bus_fixture LABELS unit threads)
tickwire_test(test_bus_cost test_cost.c USES bus_fixture LABELS system)
tickwire_test(test_bus_disk_faults test_disk_faults.c USES bus_fixture)
target_link_options(test_bus_disk_faults PRIVATE -Wl,--wrap=pwrite,--wrap=fdatasync,--wrap=fsync,--wrap=rename)

# For tests/system/test_etcd*.py.
add_executable(bus_driven_member driven_member.c)
target_link_libraries(bus_driven_member PRIVATE bus_tally tw_bus)

# A benchmark, which no test runs.
add_executable(bus_measure_commit measure_commit.c)
target_link_libraries(bus_measure_commit PRIVATE tw_bus)
