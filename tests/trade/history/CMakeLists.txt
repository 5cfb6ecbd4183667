add_library(history_market STATIC market.c)
target_include_directories(history_market PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(history_market PUBLIC tw_trade)

tickwire_test(test_history_service test_service.c USES history_market LABELS unit threads)

# For bench/history.py.
add_executable(history_make_day make_day.c)
target_link_libraries(history_make_day PRIVATE history_market)
