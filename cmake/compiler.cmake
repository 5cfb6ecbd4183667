# Language, warnings and sanitizers, for every target.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
# For the builds that only tests run. A sanitizer's report needs line numbers, and describing types takes time.
set(CMAKE_C_FLAGS_CHECK "-O2 -g1")
find_program(CCACHE ccache)
if(CCACHE AND CMAKE_BUILD_TYPE STREQUAL "Check")
  set(CMAKE_C_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(TICKWIRE_WERROR "Treat warnings as errors" OFF)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -fno-semantic-interposition $<$<BOOL:${TICKWIRE_WERROR}>:-Werror>)
set(TICKWIRE_STRICT_WARNINGS -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef -Wvla)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 10)
  # These compilers warn of `small |= flag` and of `{0}`.
  list(REMOVE_ITEM TICKWIRE_STRICT_WARNINGS -Wconversion)
  add_compile_options(-Wno-missing-field-initializers)
endif()
# Loops run from `items` to `items + count`, and an empty list's `items` is null. This makes clang allow that, as gcc does.
add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-delete-null-pointer-checks>)

# Skylake and Cascade Lake decode a jump afresh each time if it meets a 32-byte boundary, which costs a stream of shm
# messages a fifth of its rate. The assembler can pad around those boundaries.
include(CheckCCompilerFlag)
check_c_compiler_flag(-Wa,-mbranches-within-32B-boundaries TICKWIRE_CAN_ALIGN_JUMPS)
add_compile_options("$<$<BOOL:${TICKWIRE_CAN_ALIGN_JUMPS}>:-Wa,-mbranches-within-32B-boundaries>")

if(TICKWIRE_SANITIZE)
  add_compile_options(-O1 -fsanitize=${TICKWIRE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TICKWIRE_SANITIZE})
  if(TICKWIRE_SANITIZE MATCHES "thread" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-Wno-tsan) # It warns of every fence, which it cannot model.
  endif()
endif()

# The order path crosses every layer, so it gains from inlining across files. The objects also keep their ordinary
# code, which spares each test a slow link.
if(TICKWIRE_LTO AND CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT TICKWIRE_SANITIZE)
  set(TICKWIRE_LTO_FLAG -flto=auto)
  if(CMAKE_C_COMPILER_VERSION VERSION_LESS 10)
    set(TICKWIRE_LTO_FLAG -flto)
  endif()
  set(TICKWIRE_LTO_COMPILE ${TICKWIRE_LTO_FLAG} -ffat-lto-objects)
  add_link_options($<IF:$<BOOL:$<TARGET_PROPERTY:TICKWIRE_LTO>>,${TICKWIRE_LTO_FLAG},-fno-lto>)
endif()
