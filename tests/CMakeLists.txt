# Programs whose right profile is known. A "// flags:" line in the source replaces the default.
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.c workloads/*.cpp)
add_custom_target(workloads)
foreach(source IN LISTS workloads)
  get_filename_component(name ${source} NAME_WE)
  file(STRINGS ${source} flags REGEX "^// flags: ")
  string(REGEX REPLACE "^// flags: " "" flags "${flags}")
  separate_arguments(flags)
  add_executable(workload_${name} ${source})
  # From the compiler cache, its debug information could name the source in another checkout.
  set_target_properties(workload_${name} PROPERTIES OUTPUT_NAME ${name} CXX_COMPILER_LAUNCHER ""
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/workloads)
  target_compile_options(workload_${name} PRIVATE -O2 -g ${flags})
  target_link_libraries(workload_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(workloads workload_${name})
endforeach()

if(PMUPROF_TESTS)
  find_package(Catch2 QUIET)
endif()
if(NOT Catch2_FOUND)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(workloads|fuzz)/")
add_executable(pmuprof_tests ${sources})
pmuprof_compile_by_folder(pmuprof_tests ${sources})
set_target_properties(pmuprof_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(pmuprof_tests PRIVATE pmuprof_cmd Catch2::Catch2 nlohmann_json::nlohmann_json
                      ${PFM_LIBRARY})
target_compile_options(pmuprof_tests PRIVATE -O0 -g0) # they compile three times faster
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
add_dependencies(pmuprof_tests pmuprof workloads)
add_test(NAME pmuprof_tests COMMAND pmuprof_tests)
