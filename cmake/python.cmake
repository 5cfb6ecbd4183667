# The Python package, in the build folder and under the prefix. Each copy holds a link to its own library.
file(GLOB python_files CONFIGURE_DEPENDS python/tickwire/*.py python/tickwire/py.typed)
set(python_library libtickwire.so.0)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/tickwire ${PROJECT_BINARY_DIR}/generated/python)
foreach(path IN LISTS python_files)
  get_filename_component(name ${path} NAME)
  file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/python/tickwire/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../${python_library} ${PROJECT_BINARY_DIR}/python/tickwire/${python_library} SYMBOLIC)

set(python_package lib/python3/dist-packages/tickwire)
set(python_links ${PROJECT_BINARY_DIR}/generated/python)
file(CREATE_LINK ../../../${python_library} ${python_links}/${python_library} SYMBOLIC)
install(FILES ${python_files} ${python_links}/${python_library} DESTINATION ${python_package})

# A strategy's PYTHONPATH gets this folder, since /usr's dist-packages would hide the packages of a virtual environment.
file(CREATE_LINK ../../../${python_package} ${python_links}/tickwire SYMBOLIC)
install(FILES ${python_links}/tickwire DESTINATION share/tickwire/python)
