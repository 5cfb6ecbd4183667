# What only the newer releases of a library have.
include(CheckSymbolExists)
include(CMakePushCheckState)

cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::FABRIC_DEPS)
check_symbol_exists(mad_rpc_open_port2 infiniband/mad.h TICKWIRE_HAS_MAD_PORT_PAIRS)
cmake_pop_check_state()
if(TICKWIRE_HAS_MAD_PORT_PAIRS)
  set_property(SOURCE src/fabric/topology/asker.c APPEND PROPERTY COMPILE_DEFINITIONS TICKWIRE_HAS_MAD_PORT_PAIRS)
endif()
