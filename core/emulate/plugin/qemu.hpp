// The part of QEMU's plugin interface that all its versions share. Distributions ship no header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pmuprof::qemu {

struct Block;
struct Instruction;
using PluginId = std::uint64_t;
using Word = std::uint64_t;

inline constexpr int kReadsNoRegisters = 0;
inline constexpr int kLoadsAndStores = 3;

extern "C" {
void qemu_plugin_register_vcpu_tb_trans_cb(PluginId, void (*)(PluginId, Block*));
void qemu_plugin_register_vcpu_tb_exec_cb(Block*, void (*)(unsigned, void*), int, void*);
void qemu_plugin_register_vcpu_mem_cb(Instruction*, void (*)(unsigned, std::uint32_t, Word, void*),
                                      int, int, void*);
void qemu_plugin_register_vcpu_syscall_cb(PluginId,
                                          void (*)(PluginId, unsigned, std::int64_t, Word, Word,
                                                   Word, Word, Word, Word, Word, Word));
void qemu_plugin_register_vcpu_syscall_ret_cb(PluginId, void (*)(PluginId, unsigned, std::int64_t,
                                                                 std::int64_t));
std::size_t qemu_plugin_tb_n_insns(const Block*);
Instruction* qemu_plugin_tb_get_insn(const Block*, std::size_t);
Word qemu_plugin_tb_vaddr(const Block*);
std::size_t qemu_plugin_insn_size(const Instruction*);
bool qemu_plugin_mem_is_store(std::uint32_t);
unsigned qemu_plugin_mem_size_shift(std::uint32_t);
}

/// QEMU puts a program of the host's own kind at the addresses that it believes it has.
template <typename Type>
const Type* guest_pointer(Word address) {
  return reinterpret_cast<const Type*>(address);
}

}  // namespace pmuprof::qemu
