tickwire_test(test_sieve test_sieve.c USES tw_trade)
tickwire_test(test_hub test_hub.c USES tw_trade LABELS unit threads)

# The two ends of `python3 bench/tick_hop.py`.
add_library(tick_hop_plugin MODULE tick_hop_plugin.c)
add_executable(tick_hop_strategy tick_hop_strategy.c)
foreach(end tick_hop_plugin tick_hop_strategy)
  target_link_libraries(${end} PRIVATE tickwire_shared tw_base)
endforeach()

add_library(decoder_plugin MODULE decoder_plugin.c)
target_include_directories(decoder_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
