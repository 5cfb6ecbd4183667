# Every folder here that has a CMakeLists.txt adds its tests with the two functions below.
# Labels: unit (also run under ASan and UBSan), threads (also under TSan), system, lab (needs QEMU guests).
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC TICKWIRE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC tw_base PkgConfig::CMOCKA)
add_custom_target(unit_tests)
add_custom_target(threads_tests)

# tickwire_test(NAME SOURCES... USES libraries... [LABELS labels...] [TIMEOUT seconds]): a cmocka program.
function(tickwire_test name)
  cmake_parse_arguments(TEST "" "TIMEOUT" "USES;LABELS" ${ARGN})
  if(NOT TEST_LABELS)
    set(TEST_LABELS unit)
  endif()
  if(NOT TEST_TIMEOUT)
    set(TEST_TIMEOUT 300)
  endif()
  add_executable(${name} ${TEST_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE test_support ${TEST_USES})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS "${TEST_LABELS}" TIMEOUT ${TEST_TIMEOUT} SKIP_RETURN_CODE 77)
  foreach(label IN LISTS TEST_LABELS)
    if(TARGET ${label}_tests)
      add_dependencies(${label}_tests ${name})
    endif()
  endforeach()
endfunction()

# tickwire_pytest(FILE LABEL): a file of tests that use the built program as a user would.
function(tickwire_pytest path label)
  get_filename_component(name ${path} NAME_WE)
  add_test(NAME ${label}_${name} COMMAND /usr/bin/python3 -B -m pytest -q -rs -p no:cacheprovider ${path})
  set_tests_properties(${label}_${name} PROPERTIES LABELS ${label} TIMEOUT 900 RUN_SERIAL ON
                       ENVIRONMENT "TICKWIRE_BUILD=${PROJECT_BINARY_DIR}")
endfunction()

file(GLOB_RECURSE lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(REMOVE_ITEM lists ${CMAKE_CURRENT_LIST_FILE})
foreach(list IN LISTS lists)
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
