# Puts the tables of vendor events into a C++ source file. Its pages are read only for such a name.
set(tables ${PROJECT_SOURCE_DIR}/core/event/vendor_tables.txt)
set(output ${PROJECT_BINARY_DIR}/vendor_tables.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
file(READ ${tables} text)
file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "core/event/vendor_tables.hpp"
static const char kText[] = R"tables(@text@)tables";
std::string_view pmuprof::vendor_tables_text() { return {kText, sizeof kText - 1}; }
]])
target_sources(pmuprof_core PRIVATE ${output})
set_source_files_properties(${output} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
