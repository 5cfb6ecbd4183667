# `make soak`. The client is a user's program: it links the shared library only.
add_executable(soak_client client.c)
target_include_directories(soak_client PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(soak_client PRIVATE tickwire_shared)
foreach(name end_day replica_state)
  add_executable(soak_${name} ${name}.c)
  target_link_libraries(soak_${name} PRIVATE tw_trade)
endforeach()
add_custom_target(soak_programs DEPENDS tickwire soak_client soak_end_day soak_replica_state)
