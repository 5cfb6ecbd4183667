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

# tickwire_pytest(FILE LABEL): a file of tests that use the built program as a user would. Files run side by side, so a
# test has its own ports, names and folders. A long file is split by the table in schedule.cmake.
include(schedule.cmake)
function(tickwire_pytest path label)
  get_filename_component(file ${path} NAME_WE)
  set(rest "")
  foreach(part IN LISTS ${file}_parts)
    add_pytest(${label}_${file}.${part} ${label} ${path} -k ${part})
    list(APPEND rest "not ${part}")
  endforeach()
  list(JOIN rest " and " rest)
  add_pytest(${label}_${file} ${label} ${path} "-k=${rest}")
endfunction()

function(add_pytest name label)
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m pytest -q -rs -p no:cacheprovider ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 1800
                       ENVIRONMENT "TICKWIRE_BUILD=${PROJECT_BINARY_DIR};PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
  schedule(${name} 5)
endfunction()

file(GLOB_RECURSE lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(REMOVE_ITEM lists ${CMAKE_CURRENT_LIST_FILE})
foreach(list IN LISTS lists)
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
