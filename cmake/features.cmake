# What only the newer releases of a library have. Each result is defined for the one file that asks.
include(CheckStructHasMember)
include(CheckSymbolExists)
include(CMakePushCheckState)

cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::FABRIC_DEPS PkgConfig::MSG_DEPS)
check_symbol_exists(mad_rpc_open_port2 infiniband/mad.h TICKWIRE_HAS_MAD_PORT_PAIRS)
check_struct_has_member("struct ibv_cq_init_attr_ex" parent_domain infiniband/verbs.h TICKWIRE_HAS_CQ_DOMAINS)
cmake_pop_check_state()

function(tickwire_feature name source)
  if(${name})
    set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS ${name})
  endif()
endfunction()
tickwire_feature(TICKWIRE_HAS_MAD_PORT_PAIRS src/fabric/topology/asker.c)
tickwire_feature(TICKWIRE_HAS_CQ_DOMAINS src/msg/rdma/nic_cq.c)
