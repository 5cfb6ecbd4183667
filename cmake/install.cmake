# What `make install` puts under the prefix. Nothing installed names the prefix, so the tree can be moved.
install(TARGETS tickwire RUNTIME DESTINATION bin)
install(TARGETS tickwire_shared LIBRARY DESTINATION lib)
install(DIRECTORY include/tickwire DESTINATION include)
configure_file(cmake/tickwire.pc.in tickwire.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tickwire.pc DESTINATION lib/pkgconfig)
install(FILES LICENSE DESTINATION share/doc/tickwire)
install(DIRECTORY share/ DESTINATION share/tickwire)
