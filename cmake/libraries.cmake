# Everything comes from the distribution; scripts/setup installs it.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(dw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(elf REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(lzma REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(BOOST_MATH_HEADERS boost/math/distributions/students_t.hpp REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
find_library(NCURSES_LIBRARY ncursesw REQUIRED)
find_library(TINFO_LIBRARY tinfo REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(PFM_LIBRARY pfm REQUIRED) # Only the tests link it; pmuprof loads it when needed.
find_library(IBERTY_LIBRARY iberty REQUIRED)
# Only its remote half: linking libunwind itself would replace the runtime of C++ exceptions.
find_library(UNWIND_LIBRARY unwind-generic REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(TRACEEVENT_LIBRARY traceevent REQUIRED)
find_path(CAPSTONE_HEADERS capstone/capstone.h REQUIRED) # The library is loaded when needed.
