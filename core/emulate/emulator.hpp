// QEMU's user-mode emulator, which runs a program and tells our plugin of each block.
#pragma once

#include <memory>

#include "core/base/error.hpp"
#include "core/base/unique_fd.hpp"
#include "core/emulate/protocol/channel.hpp"
#include "core/emulate/protocol/launch.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

/// The plugin and the channel, as files that the command and its children can open.
class Emulator : NonMovable {
 public:
  /// Throws Error if QEMU is not installed.
  Emulator(const Kernel& kernel, channel::Accesses accesses);

  /// The same command, to be run under QEMU. Throws Error if that cannot be.
  [[nodiscard]] Command emulated(Command command) const;
  [[nodiscard]] channel::Memory& memory() const { return *memory_; }

 private:
  struct Unmap {
    void operator()(channel::Memory* memory) const;
  };

  EmulatorFiles files_;
  UniqueFd plugin_;
  UniqueFd channel_;
  std::unique_ptr<channel::Memory, Unmap> memory_;
};

}  // namespace pmuprof
