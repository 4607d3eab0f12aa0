# What `cmake --install` delivers, and the Debian package that scripts/package makes of it.
install(TARGETS pmuprof)
install(FILES LICENSE CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES completion/pmuprof.bash RENAME pmuprof
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completion/pmuprof.zsh RENAME _pmuprof
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES completion/pmuprof.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
set(CPACK_PACKAGE_CONTACT "The pmuprof authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler that says how far each figure can be trusted")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"pmuprof samples and counts with the perf events of Linux. One recording shows
where the time, the cache misses, the branch misses and the page faults went.
It reads and writes perf.data files, and spells its flags as perf does.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# These are loaded only when needed, so dpkg-shlibdeps does not see them.
file(STRINGS ${CAPSTONE_HEADERS}/capstone/capstone.h capstone_major REGEX "^#define CS_API_MAJOR ")
string(REGEX MATCH "[0-9]+" capstone_major "${capstone_major}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcapstone${capstone_major}, libpfm4")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdebuginfod1, qemu-user")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, less, man-db")
include(CPack)
