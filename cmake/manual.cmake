# Makes man/NAME.N.md into the page man/manN/NAME.N, so that `man -M build/man NAME` finds it.
find_program(LOWDOWN lowdown)
if(NOT LOWDOWN)
  message(STATUS "No lowdown: the manual will not be built")
  return()
endif()

file(GLOB page_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/man/*.[1-8].md)
foreach(source IN LISTS page_sources)
  get_filename_component(name ${source} NAME_WLE)
  string(REGEX MATCH ".$" section ${name})
  set(page ${PROJECT_BINARY_DIR}/man/man${section}/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man/man${section})
  # Smart punctuation would turn the "--" of a flag into a dash.
  add_custom_command(OUTPUT ${page} DEPENDS ${source} VERBATIM
    COMMAND ${LOWDOWN} -s -Tman --out-no-smarty -m "source=pmuprof ${PROJECT_VERSION}"
            -o ${page} ${source})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  list(APPEND pages ${page})
endforeach()
add_custom_target(manual ALL DEPENDS ${pages})
