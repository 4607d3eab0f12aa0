# Puts the HTML report's page, style and scripts into one C++ source file. The build runs this same
# file as a script to write it.
set(web ${CMAKE_CURRENT_LIST_DIR}/../report/web)
# The scripts share one scope, and run in this order.
set(scripts data.js figures.js sums.js boxes.js elements.js colours.js describe.js flame.js
            timeline.js table.js line_costs.js source.js search.js address.js app.js)
list(TRANSFORM scripts PREPEND ${web}/)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(output ${PROJECT_BINARY_DIR}/web_page.cpp)
  add_custom_command(OUTPUT ${output} VERBATIM
    DEPENDS ${CMAKE_CURRENT_LIST_FILE} ${web}/page.html ${web}/page.css ${scripts}
    COMMAND ${CMAKE_COMMAND} -Doutput=${output} -P ${CMAKE_CURRENT_LIST_FILE})
  target_sources(pmuprof_report PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
  return()
endif()

file(READ ${web}/page.html page)
file(READ ${web}/page.css style)
foreach(file IN LISTS scripts)
  file(READ ${file} text)
  string(APPEND script "${text}")
endforeach()
string(REPLACE "/* style */" "${style}" page "${page}")
string(REPLACE "/* scripts */" "${script}" page "${page}")
file(WRITE ${output} "#include \"report/web/page.hpp\"
std::string_view pmuprof::web_page_template() { return R\"web_page(${page})web_page\"; }
")
