# What `make install` puts under the prefix. Nothing installed names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
include(cmake/static_library.cmake)
include(cmake/manual.cmake)
add_custom_target(installed DEPENDS tickwire tickwire_shared tickwire_static manual_pages)

set(CMAKE_INSTALL_MESSAGE NEVER)
set(mode_755 OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

install(TARGETS tickwire RUNTIME DESTINATION bin)
install(TARGETS tickwire_shared LIBRARY DESTINATION lib)
install(FILES ${PROJECT_BINARY_DIR}/libtickwire.a DESTINATION lib)
install(DIRECTORY include/tickwire DESTINATION include)

list(JOIN MSG_DEPS_STATIC_LIBRARIES " -l" static_libraries)
configure_file(cmake/tickwire.pc.in tickwire.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tickwire.pc DESTINATION lib/pkgconfig)
configure_file(cmake/TickwireConfig.cmake.in package/TickwireConfig.cmake @ONLY)
write_basic_package_version_file(package/TickwireConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/TickwireConfig.cmake ${PROJECT_BINARY_DIR}/package/TickwireConfigVersion.cmake
        DESTINATION lib/cmake/Tickwire)

install(DIRECTORY ${PROJECT_BINARY_DIR}/manual/ DESTINATION share)
file(GLOB readmes CONFIGURE_DEPENDS *.md)
install(FILES LICENSE ${readmes} DESTINATION share/doc/tickwire)
install(DIRECTORY docs examples include DESTINATION share/doc/tickwire
        PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE PATTERN *.sh PERMISSIONS ${mode_755})
install(DIRECTORY share/systemd/ DESTINATION lib/systemd/system)
install(DIRECTORY share/sysusers.d DESTINATION lib)
install(DIRECTORY share/ DESTINATION share/tickwire PATTERN systemd EXCLUDE PATTERN sysusers.d EXCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/console DESTINATION share/tickwire OPTIONAL) # from `make page`
