tickwire_test(test_fix_driver test_driver.c USES test_desk)
tickwire_test(test_idling test_idling.c USES tw_trade)

foreach(name flood future)
  add_library(${name}_plugin MODULE flood_plugin.c)
  target_include_directories(${name}_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name}_plugin PRIVATE Threads::Threads)
endforeach()
target_compile_definitions(flood_plugin PRIVATE PLUGIN_VERSION=TW_VENUE_VERSION)
target_compile_definitions(future_plugin PRIVATE PLUGIN_VERSION=99)
tickwire_test(test_plugin test_plugin.c USES test_desk LABELS unit threads)
target_compile_definitions(test_plugin PRIVATE EXAMPLE_PLUGIN="$<TARGET_FILE:example_venue_plugin>"
                           FLOOD_PLUGIN="$<TARGET_FILE:flood_plugin>" FUTURE_PLUGIN="$<TARGET_FILE:future_plugin>")
add_dependencies(test_plugin example_venue_plugin flood_plugin future_plugin)
