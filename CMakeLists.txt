cmake_minimum_required(VERSION 3.18)
project(tickwire VERSION 0.2.0 LANGUAGES C)

set(TICKWIRE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")
option(TICKWIRE_LTO "Optimise the program and the library at link time" OFF)
option(TICKWIRE_TESTS "Build the tests" OFF)

include(cmake/compiler.cmake)
include(cmake/layers.cmake)
include(cmake/features.cmake)
include(cmake/install.cmake)
include(cmake/ctp.cmake)
include(cmake/python.cmake)
add_subdirectory(examples)

if(TICKWIRE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
