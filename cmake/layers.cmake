# One static library per layer, from the files in its folder; then libtickwire and the program.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(MSG_DEPS REQUIRED IMPORTED_TARGET libibverbs librdmacm libsodium>=1.0.18)
pkg_check_modules(TLS_DEPS REQUIRED IMPORTED_TARGET openssl>=1.1.1)
pkg_check_modules(TOOL_DEPS REQUIRED IMPORTED_TARGET jansson zlib uchardet libcurl)
pkg_check_modules(HISTORY_DEPS REQUIRED IMPORTED_TARGET sqlite3>=3.26)
pkg_check_modules(FABRIC_DEPS REQUIRED IMPORTED_TARGET libibnetdisc libibmad libibumad libpcap)
pkg_check_modules(WATCH_DEPS REQUIRED IMPORTED_TARGET libmicrohttpd ncursesw)
find_library(CSV_LIBRARY csv REQUIRED)

function(tickwire_layer name)
  cmake_parse_arguments(LAYER "" "EXCLUDE" "FILES;USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${LAYER_FILES})
  if(LAYER_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${LAYER_EXCLUDE}")
  endif()
  if(NOT sources)
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE ${LAYER_USES})
    return()
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name} PRIVATE ${TICKWIRE_STRICT_WARNINGS} ${TICKWIRE_LTO_COMPILE})
  target_link_libraries(${name} PUBLIC ${LAYER_USES})
endfunction()

# base/text is apart because libtickwire may link only rdma-core and libsodium.
tickwire_layer(tw_base FILES src/base/*.c EXCLUDE /src/base/text/ USES Threads::Threads ${CMAKE_DL_LIBS})
tickwire_layer(tw_text FILES src/base/text/*.c USES tw_base PkgConfig::TOOL_DEPS ${CSV_LIBRARY} m)
tickwire_layer(tw_net FILES src/net/net.c USES tw_base ${CMAKE_DL_LIBS}) # net.cmake has the rest of that folder.
tickwire_layer(tw_msg FILES src/msg/*.c USES tw_base PkgConfig::MSG_DEPS ${CMAKE_DL_LIBS})
set(client_floors src/trade/schema/*.c src/trade/metrics/*.c src/trade/wire/*.c src/trade/client/*.c)
tickwire_layer(tw_trader FILES ${client_floors} USES tw_msg)
tickwire_layer(tw_bus FILES src/bus/*.c USES tw_msg tw_text)
tickwire_layer(tw_ctp_upstream FILES src/ctp/upstream/*.c USES tw_text tw_ctp_table ${CMAKE_DL_LIBS})
tickwire_layer(tw_ctp_dropin FILES src/ctp/dropin/*.c EXCLUDE /factory/ USES tw_trader tw_ctp_table)
tickwire_layer(tw_trade FILES src/trade/*.c EXCLUDE "/src/trade/(schema|metrics|wire|client)/"
               USES tw_bus tw_trader tw_net tw_ctp_upstream PkgConfig::TLS_DEPS PkgConfig::HISTORY_DEPS ${CMAKE_DL_LIBS})
tickwire_layer(tw_fabric FILES src/fabric/*.c USES tw_net tw_msg tw_text PkgConfig::FABRIC_DEPS)
tickwire_layer(tw_bench FILES src/bench/*.c USES tw_trade tw_ctp_dropin)
tickwire_layer(tw_cli FILES src/cli/*.c EXCLUDE "/src/cli/main\\.c$" USES tw_bench tw_fabric PkgConfig::WATCH_DEPS)
target_compile_definitions(tw_base PUBLIC TICKWIRE_VERSION="${PROJECT_VERSION}")

# `make bench` compiles these itself, against each peer. This target only tells clang-tidy how.
file(GLOB peer_sources CONFIGURE_DEPENDS bench/peers/*.c)
file(GLOB iceoryx_headers /usr/include/iceoryx/v*)
add_library(bench_peers OBJECT EXCLUDE_FROM_ALL ${peer_sources})
target_include_directories(bench_peers PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(bench_peers SYSTEM PRIVATE ${iceoryx_headers})
target_compile_options(bench_peers PRIVATE ${TICKWIRE_STRICT_WARNINGS})
target_link_libraries(bench_peers PRIVATE tw_base)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/msg/*.c ${client_floors})
add_library(tickwire_shared SHARED src/base/error.c ${library_sources})
target_include_directories(tickwire_shared PUBLIC include)
target_link_libraries(tickwire_shared PRIVATE tw_base PkgConfig::MSG_DEPS ${CMAKE_DL_LIBS})
target_link_options(tickwire_shared PRIVATE -Wl,--no-undefined
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/libtickwire.map)
set_target_properties(tickwire_shared PROPERTIES OUTPUT_NAME tickwire VERSION ${PROJECT_VERSION} SOVERSION 0)

# src/cli/commands/NAME.c defines NAME_command, and main.c finds it through this list.
file(GLOB command_files CONFIGURE_DEPENDS src/cli/commands/*.c)
set(command_list "")
foreach(path IN LISTS command_files)
  get_filename_component(command ${path} NAME_WE)
  string(APPEND command_list "COMMAND(${command}_command)\n")
endforeach()
file(CONFIGURE OUTPUT generated/commands.inc CONTENT "${command_list}")

# The program carries its own copy of the library, so it runs from any prefix and calls it without a PLT.
add_executable(tickwire src/cli/main.c)
target_include_directories(tickwire PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_compile_options(tickwire PRIVATE ${TICKWIRE_STRICT_WARNINGS})
target_link_libraries(tickwire PRIVATE tw_cli)

# A strategy plug-in calls the program's copy. All of it is exported, so that no plug-in mixes it with libtickwire.so's.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/libtickwire.map)
file(READ cmake/libtickwire.map symbol_map)
string(REGEX MATCHALL "tw_[a-z0-9_]+" public_functions "${symbol_map}")
file(CONFIGURE OUTPUT generated/program.exports CONTENT "{ ${public_functions}; };\n")
list(TRANSFORM public_functions PREPEND "-Wl,--undefined=")
target_link_options(tickwire PRIVATE ${public_functions} -Wl,--dynamic-list=${PROJECT_BINARY_DIR}/generated/program.exports)

target_compile_options(tickwire_shared PRIVATE ${TICKWIRE_LTO_COMPILE})
set_target_properties(tickwire tickwire_shared PROPERTIES TICKWIRE_LTO ON)
