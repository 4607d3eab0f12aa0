cmake_minimum_required(VERSION 3.22)
project(pmuprof VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A Linux profiler that says how far each figure can be trusted")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(PMUPROF_TESTS "Build the tests, if Catch2 is installed" ON)

include(GNUInstallDirs)
include(cmake/options.cmake)
include(cmake/libraries.cmake)
include(cmake/embedded_text.cmake)

# One library per layer, made of every source file in its folder.
function(pmuprof_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main\\.cpp|emulate/plugin/.*)$")
  add_library(pmuprof_${name} STATIC ${sources})
  target_link_libraries(pmuprof_${name} PUBLIC pmuprof_options ${ARGN})
  pmuprof_compile_by_folder(pmuprof_${name} ${sources})
endfunction()

pmuprof_layer(arch PRIVATE ${ZYDIS_LIBRARY} ${CMAKE_DL_LIBS})
pmuprof_layer(core PUBLIC pmuprof_arch fmt::fmt Threads::Threads
              PRIVATE spdlog::spdlog nlohmann_json::nlohmann_json PkgConfig::zstd PkgConfig::elf
                      ${CMAKE_DL_LIBS})
pmuprof_embed_text(pmuprof_core core/event/vendor_tables.txt core/event/vendor_tables.hpp
                   vendor_tables_text)
include(cmake/emulator_plugin.cmake)
pmuprof_layer(symbolize PUBLIC pmuprof_core
              PRIVATE PkgConfig::dw PkgConfig::elf PkgConfig::lzma PkgConfig::zstd ${DEFLATE_LIBRARY}
                      ${IBERTY_LIBRARY} ${UNWIND_LIBRARY} ${CMAKE_DL_LIBS})
pmuprof_layer(report PUBLIC pmuprof_symbolize
              PRIVATE nlohmann_json::nlohmann_json ${DEFLATE_LIBRARY} ${TRACEEVENT_LIBRARY}
                      ${UTF8PROC_LIBRARY} ${NCURSES_LIBRARY} ${TINFO_LIBRARY})
include(cmake/web_page.cmake)
pmuprof_layer(cmd PUBLIC pmuprof_report PRIVATE CLI11::CLI11)
pmuprof_embed_text(pmuprof_cmd man/pmuprof-perf.7.md cmd/flags/perf_table.hpp perf_manual_text)
set_source_files_properties(core/base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS PMUPROF_VERSION="${PROJECT_VERSION}")

add_executable(pmuprof cmd/main.cpp)
target_link_libraries(pmuprof PRIVATE pmuprof_cmd)
# `doctor --check` looks for these functions by name, also in a stripped program.
foreach(function loop caller time cache branches faults outer inner)
  target_link_options(pmuprof PRIVATE LINKER:--export-dynamic-symbol=pmuprof_check_${function})
endforeach()

add_executable(example examples/example.c)
target_compile_options(example PRIVATE -O2 -g)

include(cmake/manual.cmake)
include(cmake/install.cmake)

enable_testing()
add_subdirectory(tests)
