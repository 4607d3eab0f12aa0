# CPack runs this on the installed files before it packs them, to put them as Debian wants them.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)

file(GLOB pages ${share}/man/man*/*)
if(NOT pages)
  message(FATAL_ERROR "The package would have no manual. Install lowdown, and build again.")
endif()
execute_process(COMMAND gzip --best --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)

file(RENAME ${share}/doc/pmuprof/LICENSE ${share}/doc/pmuprof/copyright)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
