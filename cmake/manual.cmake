# The manual pages and the bash completion, which package/ makes from the headers and from the program's own tables.
find_package(Python3 3.6 REQUIRED COMPONENTS Interpreter)
add_executable(describe EXCLUDE_FROM_ALL package/describe.c)
target_include_directories(describe PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_compile_options(describe PRIVATE ${TICKWIRE_STRICT_WARNINGS})
target_link_libraries(describe PRIVATE tw_cli)

# Another machine's program cannot be asked for its tables, so a cross build gets only section 3.
if(NOT CMAKE_CROSSCOMPILING)
  set(describe_program $<TARGET_FILE:describe>)
endif()
file(GLOB manual_sources CONFIGURE_DEPENDS include/tickwire/*.h package/*.py package/*.bash)
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/manual/man/man3/tickwire-msg.3
  COMMAND Python3::Interpreter -B -m package ${PROJECT_BINARY_DIR}/manual ${PROJECT_VERSION} ${describe_program}
  DEPENDS ${manual_sources} ${describe_program}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Writing the manual pages and the bash completion"
  VERBATIM)
add_custom_target(manual_pages ALL DEPENDS ${PROJECT_BINARY_DIR}/manual/man/man3/tickwire-msg.3)
