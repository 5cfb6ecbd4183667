tickwire_test(test_ctp_table test_table.c USES tw_ctp_table)

add_library(ctp_mock_library MODULE mock_library.c)
target_link_libraries(ctp_mock_library PRIVATE tw_ctp_table)
