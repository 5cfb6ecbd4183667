# The fake provider is a shared library, so that it can be linked ahead of rdma-core or preloaded into any program.
file(GLOB fake_sources CONFIGURE_DEPENDS fake/*.c)
add_library(fake_rdma SHARED ${fake_sources})
target_include_directories(fake_rdma PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(fake_rdma PRIVATE -Wno-unused-parameter)
target_link_libraries(fake_rdma PRIVATE Threads::Threads ibverbs)

tickwire_test(test_rdma_rc test_rc.c USES tw_msg fake_rdma)
tickwire_test(test_rdma_multicast test_multicast.c USES tw_msg fake_rdma)

# For the lab.
add_executable(rdma_count_instructions count_instructions.c)
target_link_libraries(rdma_count_instructions PRIVATE tw_msg)
