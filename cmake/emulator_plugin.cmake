# Builds the plugin for QEMU and puts it inside pmuprof, which so stays one file. It runs in QEMU's
# process, so it takes our warnings and not our sanitizers.
file(GLOB plugin_sources CONFIGURE_DEPENDS core/emulate/plugin/*.cpp core/emulate/protocol/*.cpp)
add_library(emulator_plugin MODULE ${plugin_sources})
target_link_libraries(emulator_plugin PRIVATE pmuprof_warnings ${CMAKE_DL_LIBS})
target_compile_options(emulator_plugin PRIVATE -O2 -fvisibility=hidden -fno-plt)
target_link_options(emulator_plugin PRIVATE -s)
set_target_properties(emulator_plugin PROPERTIES UNITY_BUILD ON PREFIX "")

enable_language(ASM)
set(plugin ${PROJECT_BINARY_DIR}/emulator_plugin.so)
set(output ${PROJECT_BINARY_DIR}/emulator_plugin.s)
file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
.section .rodata
.global pmuprof_plugin_start, pmuprof_plugin_size
pmuprof_plugin_start: .incbin "@plugin@"
1: .balign 8
pmuprof_plugin_size: .quad 1b - pmuprof_plugin_start
.section .note.GNU-stack, "", %progbits
]])
add_library(embedded_plugin STATIC ${output})
add_dependencies(embedded_plugin emulator_plugin)
set_source_files_properties(${output} PROPERTIES OBJECT_DEPENDS ${plugin})
target_link_libraries(pmuprof_core PRIVATE embedded_plugin)
