# Compiler settings that every target of the project shares.
option(PMUPROF_WERROR "Treat warnings as errors" ON)
set(PMUPROF_SANITIZE OFF CACHE STRING "OFF, address (ASan and UBSan; ON is the same), quick or thread")
option(PMUPROF_UNITY "Compile each folder as one unit: a much quicker full build, a slower edit" ON)

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let checkouts in different folders share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

add_library(pmuprof_warnings INTERFACE)
target_include_directories(pmuprof_warnings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(pmuprof_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor -Woverloaded-virtual
  -Wimplicit-fallthrough -Wold-style-cast
  -Wno-missing-field-initializers # designated initializers leave the rest at their defaults
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> # g++ 12 raises it falsely inside std::string
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage> # and this for any source included in a unit
  $<$<CXX_COMPILER_ID:Clang>:-Wno-sign-conversion> # so that -Wconversion means what it does to g++
  $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations> # raised inside libstdc++ 12's stable_sort
  $<$<BOOL:${PMUPROF_WERROR}>:-Werror>)
add_library(pmuprof_options INTERFACE)
target_link_libraries(pmuprof_options INTERFACE pmuprof_warnings)

if(PMUPROF_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
elseif(PMUPROF_SANITIZE MATCHES "^(address|ON|on|TRUE|1)$")
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
elseif(PMUPROF_SANITIZE STREQUAL "quick")
  # UBSan's checks of each pointer take a third of the compile time, and ASan finds most such bugs.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all
                 -fno-sanitize=null,alignment,pointer-overflow,vptr)
elseif(PMUPROF_SANITIZE)
  message(FATAL_ERROR "PMUPROF_SANITIZE is '${PMUPROF_SANITIZE}'; choose OFF, address, quick or thread")
endif()
if(PMUPROF_SANITIZE)
  target_compile_options(pmuprof_options INTERFACE ${sanitizers} -D_GLIBCXX_ASSERTIONS)
  target_link_options(pmuprof_options INTERFACE ${sanitizers})
endif()

# Either links several times faster than the default.
include(CheckLinkerFlag)
foreach(linker mold lld)
  check_linker_flag(CXX -fuse-ld=${linker} HAVE_LINKER_${linker})
  if(HAVE_LINKER_${linker})
    target_link_options(pmuprof_options INTERFACE -fuse-ld=${linker})
    break()
  endif()
endforeach()

function(pmuprof_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${PMUPROF_UNITY} UNITY_BUILD_MODE GROUP)
  list(FILTER ARGN EXCLUDE REGEX "/main\\.cpp$")
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()
