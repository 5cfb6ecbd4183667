add_library(golden STATIC golden.c)
target_link_libraries(golden PUBLIC test_support tw_msg)

tickwire_test(golden_stored test_stored.c kept_records.c USES golden bus_fixture test_rig test_wire)
tickwire_test(golden_other_releases test_other_releases.c USES bus_fixture tw_trader)
add_custom_target(golden_programs DEPENDS golden_stored tickwire tickwire_shared)

if(NOT CMAKE_CROSSCOMPILING)
  add_executable(list_options list_options.c)
  target_link_libraries(list_options PRIVATE tw_trade)
  add_dependencies(golden_programs list_options)
  tickwire_pytest(${CMAKE_CURRENT_SOURCE_DIR}/test_program.py golden)
  tickwire_pytest(${CMAKE_CURRENT_SOURCE_DIR}/test_interfaces.py golden)
  tickwire_pytest(${CMAKE_CURRENT_SOURCE_DIR}/test_other_releases.py golden)
  return()
endif()

# The system tests' kits run the emulated program, and take the strategy's library from the native build.
set(TICKWIRE_NATIVE_BUILD ${PROJECT_SOURCE_DIR}/build CACHE PATH "The build that the emulated program talks to")
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/draft/emulated "#!/bin/sh\nexec '${emulator}' '${PROJECT_BINARY_DIR}/tickwire' \"$@\"\n")
file(COPY ${CMAKE_CURRENT_BINARY_DIR}/draft/emulated DESTINATION . FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
foreach(name program arm)
  tickwire_pytest(${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py arm)
  set_tests_properties(arm_test_${name} PROPERTIES ENVIRONMENT
                       "TICKWIRE_BUILD=${TICKWIRE_NATIVE_BUILD};TICKWIRE_PROGRAM=${CMAKE_CURRENT_BINARY_DIR}/emulated")
endforeach()
