# CTP's binary interface, which needs only the public headers.
tickwire_layer(tw_ctp_table FILES src/ctp/table/*.c)
set_target_properties(tw_ctp_table PROPERTIES C_VISIBILITY_PRESET hidden)

# The drop-in libraries. Users copy them about, so each carries its own Tickwire, and exports only CTP's two names.
file(CONFIGURE OUTPUT generated/ctp.map CONTENT "{ global: _ZN*CThostFtdc*; local: *; };\n")
add_custom_target(ctp_dropins)
add_dependencies(installed ctp_dropins)
foreach(version 6.3.15 6.6.9 6.7.2 6.7.8 6.7.11)
  string(REPLACE . _ constant ${version})
  set(folder lib/tickwire/ctp/${version})
  foreach(kind trader mduser)
    set(target ctp_${kind}_${constant})
    set(name thost${kind}api_se)
    add_library(${target} SHARED src/ctp/dropin/factory/${kind}.c)
    target_compile_options(${target} PRIVATE ${TICKWIRE_STRICT_WARNINGS})
    target_compile_definitions(
      ${target} PRIVATE CTP_THIS_VERSION=CTP_${constant} CTP_VERSION_TEXT="v${version}_tickwire_${PROJECT_VERSION}"
                        CTP_FACTORY_SUFFIX="$<$<VERSION_GREATER_EQUAL:${version},6.7.11>:b>")
    target_link_libraries(${target} PRIVATE tw_ctp_dropin)
    target_link_options(${target} PRIVATE -Wl,--no-undefined,-z,nodelete,--strip-debug
                        -Wl,--version-script=${PROJECT_BINARY_DIR}/generated/ctp.map)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder})
    add_dependencies(ctp_dropins ${target})
    # WonderTrader opens them without the prefix.
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    file(CREATE_LINK lib${name}.so ${PROJECT_BINARY_DIR}/${folder}/${name}.so SYMBOLIC)
    install(TARGETS ${target} LIBRARY DESTINATION ${folder})
    install(FILES ${PROJECT_BINARY_DIR}/${folder}/${name}.so DESTINATION ${folder})
  endforeach()
endforeach()
