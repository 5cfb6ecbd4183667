add_library(core_desk STATIC desk.c)
target_link_libraries(core_desk PUBLIC test_support tw_trade)

foreach(name rules books reports capacity records price_heap real_day prices marks corrections acts charges liquidation)
  tickwire_test(test_core_${name} test_${name}.c USES core_desk)
endforeach()
tickwire_test(test_core_reference test_reference.c reference.c USES core_desk)

add_executable(core_order_cost order_cost.c)
target_link_libraries(core_order_cost PRIVATE core_desk)
tickwire_pytest(${CMAKE_CURRENT_SOURCE_DIR}/test_core_cost.py system)
