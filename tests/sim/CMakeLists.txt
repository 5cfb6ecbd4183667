add_library(sim_world STATIC checks.c disk.c faults.c network.c node.c sim.c store.c
                             tally_app.c trade_app.c fake_exchange.c resumed_link.c
                             model.c audit.c comparison.c operator.c)
target_link_libraries(sim_world PUBLIC bus_tally tw_trade)
target_sources(sim_world INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/mappings.c)
target_link_options(sim_world INTERFACE -Wl,--wrap=mmap,--wrap=munmap)

add_executable(simulate main.c)
target_link_libraries(simulate PRIVATE sim_world)

# Its own copy of the replica has the switches that break rules. The product's has none.
file(GLOB replica_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/bus/replica/*.c)
add_executable(simulate_broken main.c broken_books.c ${replica_sources})
target_compile_definitions(simulate_broken PRIVATE BUS_SABOTAGE)
target_link_libraries(simulate_broken PRIVATE sim_world)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS broken_books.c)
file(STRINGS broken_books.c wrapped REGEX "^WRAP")
list(TRANSFORM wrapped REPLACE "^WRAP.([a-z_]+).*" "-Wl,--wrap=\\1")
target_link_options(simulate_broken PRIVATE ${wrapped})

add_test(NAME sim_tally COMMAND simulate tally 2000)
add_test(NAME sim_trade COMMAND simulate trade 1500)
add_test(NAME sim_broken_rules COMMAND simulate_broken tally 2000)
add_test(NAME sim_broken_books COMMAND simulate_broken trade 2000)
set_tests_properties(sim_tally sim_trade sim_broken_rules sim_broken_books PROPERTIES LABELS system TIMEOUT 600)
schedule(sim_trade 10)

# A few seeds, which also run under the sanitizers.
add_test(NAME sim_tally_short COMMAND simulate tally 200 1000000)
add_test(NAME sim_trade_short COMMAND simulate trade 40 1000000)
set_tests_properties(sim_tally_short sim_trade_short PROPERTIES LABELS unit TIMEOUT 600)
add_dependencies(unit_tests simulate)

add_custom_target(simulate_long COMMAND simulate tally 200000 COMMAND simulate trade 200000 USES_TERMINAL)
