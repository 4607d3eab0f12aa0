# Makes `function`, which `header` declares, return the text of `file`. Its pages are read only
# when they are used.
function(pmuprof_embed_text target file header function)
  set(output ${PROJECT_BINARY_DIR}/${function}.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  file(READ ${PROJECT_SOURCE_DIR}/${file} text)
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "@header@"
static const char kText[] = R"embedded(@text@)embedded";
std::string_view pmuprof::@function@() { return {kText, sizeof kText - 1}; }
]])
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()
