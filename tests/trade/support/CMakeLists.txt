add_library(test_desk STATIC desk.c floor.c)
target_link_libraries(test_desk PUBLIC test_support tw_trade)
target_include_directories(test_desk PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
