add_library(golden STATIC golden.c)
target_link_libraries(golden PUBLIC test_support tw_msg)

tickwire_test(golden_links test_links.c USES golden)
tickwire_test(golden_feeds test_feeds.c USES golden)
tickwire_test(golden_replication test_replication.c USES golden bus_fixture)
tickwire_test(golden_frames test_frames.c USES golden tw_trader)
tickwire_test(golden_records test_records.c USES golden bus_fixture test_rig)
add_custom_target(golden_programs DEPENDS golden_links golden_feeds golden_replication golden_frames golden_records
                                          tickwire tickwire_shared)

if(NOT CMAKE_CROSSCOMPILING)
  add_executable(list_options list_options.c)
  target_link_libraries(list_options PRIVATE tw_trade)
  add_dependencies(golden_programs list_options)
  tickwire_pytest(${CMAKE_CURRENT_SOURCE_DIR}/test_program.py golden)
  tickwire_pytest(${CMAKE_CURRENT_SOURCE_DIR}/test_interfaces.py golden)
  return()
endif()

# The system tests' kits run the emulated program, and take the strategy's library from the native build.
set(TICKWIRE_NATIVE_BUILD ${PROJECT_SOURCE_DIR}/build CACHE PATH "The build that the emulated program talks to")
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/draft/emulated "#!/bin/sh\nexec '${emulator}' '${PROJECT_BINARY_DIR}/tickwire' \"$@\"\n")
file(COPY ${CMAKE_CURRENT_BINARY_DIR}/draft/emulated DESTINATION . FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
foreach(name program arm)
  tickwire_pytest(${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py arm)
  set_tests_properties(arm_test_${name} PROPERTIES RUN_SERIAL OFF ENVIRONMENT
                       "TICKWIRE_BUILD=${TICKWIRE_NATIVE_BUILD};TICKWIRE_PROGRAM=${CMAKE_CURRENT_BINARY_DIR}/emulated")
endforeach()
