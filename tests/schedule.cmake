# The long tests start first, so that none is left running alone at the end. A test that takes seconds needs no row.

# Parts of a file that run as tests of their own. Each is a word of a test's name, or `with_` and a fixture's name.
# What no part takes runs as the file's own test.
set(test_lab_msg_parts with_one with_three)
set(test_lab_platform_parts a_drill)
set(test_drill_parts 100_kills)

# Its failure detectors and its etcd have time limits, which three emulated hosts meet only with the machine to themselves.
set(run_alone lab_test_lab_platform.a_drill)

# About how many seconds each takes alone.
set(seconds_of
    lab_test_lab_msg.with_three 60
    lab_test_lab_msg.with_one 45
    lab_test_lab_platform.a_drill 40
    system_test_failover_network 35
    lab_test_lab_platform 30
    system_test_drill.100_kills 25
    system_test_fabric_drill 25
    system_test_drill 25
    system_test_logins 25
    system_test_ctp_plugins 25
    system_test_ctp_dropin 25
    system_test_console_page 40
    system_test_bypass 30
    system_test_trigger 40
    system_test_armed 20
    system_test_etcd 20
    system_test_run 20
    system_test_history 10
    system_test_fabric_check 20
    lab_test_lab_inspect 20
    system_test_tick_readings 15
    system_test_backup 15
    system_test_links 15
    system_test_live_feed 15
    system_test_record 15
    system_test_soak 15
    lab_test_lab_msg 15
    sim_trade 15
    system_test_example_strategies 10
    system_test_trader_books 10
    system_test_operators 10
    system_test_risk 10
    system_test_init 10
    system_test_package 10
    system_test_watch 10)

# schedule(NAME SECONDS): gives a test the time in its row, or else SECONDS.
function(schedule name seconds)
  list(FIND seconds_of ${name} at)
  if(at GREATER_EQUAL 0)
    math(EXPR at "${at} + 1")
    list(GET seconds_of ${at} seconds)
  endif()
  set_tests_properties(${name} PROPERTIES COST ${seconds})
  if(name IN_LIST run_alone)
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON COST 1000) # First, so that it waits for no other to end.
  endif()
endfunction()
