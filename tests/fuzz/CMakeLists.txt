# A program for each file in targets/. scripts/fuzz.sh configures the build that has them.
file(GLOB target_sources CONFIGURE_DEPENDS targets/*.c)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)

if(NOT CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  # This target only tells clang-tidy how they are compiled.
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${target_sources} ${support_sources})
  target_link_libraries(fuzz_sources PRIVATE test_support)
  return()
endif()

# Each function __wrap_NAME in these files takes the place of NAME.
function(fuzz_wrap target)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    string(REGEX MATCHALL "__wrap_[a-z0-9_]+" names "${text}")
    list(TRANSFORM names REPLACE "__wrap_" "-Wl,--wrap=")
    target_link_options(${target} PRIVATE ${names})
  endforeach()
endfunction()

add_library(fuzz_support OBJECT ${support_sources})
target_include_directories(fuzz_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_support PUBLIC tw_trade tw_fabric)

add_custom_target(fuzzers)
foreach(source IN LISTS target_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  # With vm.mmap_rnd_bits above 28, a position-independent program can land on clang 14's ASan heap and crash at once.
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -no-pie)
  fuzz_wrap(fuzz_${name} ${source} ${support_sources})
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(fuzzers fuzz_${name})
endforeach()
