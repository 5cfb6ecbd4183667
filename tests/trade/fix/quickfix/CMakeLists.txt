# Debian's QuickFIX has exception specifications, which C++17 dropped. Sanitizer and cross builds leave it out.
if(TICKWIRE_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
enable_language(CXX)
set(CMAKE_CXX_STANDARD 14)
find_library(QUICKFIX_LIBRARY quickfix REQUIRED)

add_executable(quickfix_acceptor acceptor.cpp)
target_compile_options(quickfix_acceptor PRIVATE -O0 -Wno-deprecated)
target_link_libraries(quickfix_acceptor PRIVATE ${QUICKFIX_LIBRARY} Threads::Threads)
set_target_properties(quickfix_acceptor PROPERTIES ENABLE_EXPORTS ON)

tickwire_test(test_quickfix test_quickfix.c USES test_desk LABELS system)
target_compile_definitions(test_quickfix PRIVATE QUICKFIX_ACCEPTOR="$<TARGET_FILE:quickfix_acceptor>")
add_dependencies(test_quickfix quickfix_acceptor)

add_executable(fix_speed speed.c speed_quickfix.cpp)
target_compile_options(fix_speed PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O2 -Wno-deprecated>)
target_link_libraries(fix_speed PRIVATE tw_trade ${QUICKFIX_LIBRARY})
