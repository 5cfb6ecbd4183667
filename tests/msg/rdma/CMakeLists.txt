# The fake provider is a shared library, so that it can be linked ahead of rdma-core or preloaded into any program.
file(GLOB fake_sources CONFIGURE_DEPENDS fake/*.c)
add_library(fake_rdma SHARED ${fake_sources})
target_include_directories(fake_rdma PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(fake_rdma PRIVATE -Wno-unused-parameter)
target_link_libraries(fake_rdma PRIVATE Threads::Threads ibverbs)

tickwire_test(test_rdma_rc test_rc.c USES tw_msg fake_rdma)
tickwire_test(test_rdma_lone test_lone.c USES tw_msg fake_rdma)
tickwire_test(test_rdma_multicast test_multicast.c USES tw_msg fake_rdma)
tickwire_test(test_rdma_faults test_faults.c USES tw_msg fake_rdma)
tickwire_test(test_rdma_sweep test_sweep.c USES tw_msg fake_rdma)
foreach(call malloc calloc aligned_alloc free mmap munmap)
  target_link_options(test_rdma_sweep PRIVATE -Wl,--wrap=${call})
endforeach()

add_test(NAME test_conformance_fake_rdma COMMAND test_conformance rdma://192.0.2.1 --light)
set_tests_properties(test_conformance_fake_rdma PROPERTIES LABELS unit TIMEOUT 300 ENVIRONMENT
                     "LD_PRELOAD=$<TARGET_FILE:fake_rdma>;ASAN_OPTIONS=verify_asan_link_order=0")
add_dependencies(unit_tests fake_rdma)

# For the lab.
add_executable(rdma_many_links many_links.c)
target_link_libraries(rdma_many_links PRIVATE tw_msg test_support)
add_executable(rdma_count_instructions count_instructions.c)
target_link_libraries(rdma_count_instructions PRIVATE tw_msg)
add_library(rdma_finite_retries MODULE finite_retries.c)
target_link_libraries(rdma_finite_retries PRIVATE rdmacm ${CMAKE_DL_LIBS})
