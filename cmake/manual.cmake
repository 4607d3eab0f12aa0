# Makes man/NAME.N.md into the page man/manN/NAME.N, so that `man -M build/man NAME` finds it.
find_program(LOWDOWN lowdown)
if(NOT LOWDOWN)
  message(STATUS "No lowdown: the manual will not be built")
  install(CODE [[message(WARNING "The manual is left out. Install lowdown, and build again.")]])
  return()
endif()

set(table_edits ${CMAKE_CURRENT_LIST_DIR}/manual_tables.sed)
file(GLOB page_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/man/*.[1-8].md)
foreach(source IN LISTS page_sources)
  get_filename_component(name ${source} NAME_WLE)
  string(REGEX MATCH ".$" section ${name})
  set(page ${PROJECT_BINARY_DIR}/man/man${section}/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man/man${section})
  # Smart punctuation would turn the "--" of a flag into a dash.
  add_custom_command(OUTPUT ${page} DEPENDS ${source} ${table_edits} VERBATIM
    COMMAND ${LOWDOWN} -s -Tman --out-no-smarty -m "source=pmuprof ${PROJECT_VERSION}"
            -o ${page} ${source}
    COMMAND sed -i -f ${table_edits} ${page})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  list(APPEND pages ${page})
endforeach()
add_custom_target(manual DEPENDS ${pages})
add_dependencies(pmuprof manual) # so that a build of the program alone can be installed
