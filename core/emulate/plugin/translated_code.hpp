#pragma once

#include <atomic>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/emulate/plugin/qemu.hpp"
#include "core/emulate/protocol/channel.hpp"

namespace pmuprof {

/// Neither of these changes or moves once it is made, so any thread may read it.
struct CodeMapping {
  channel::Map map;
  std::string path;
  const CodeMapping* earlier = nullptr;
};

struct TranslatedBlock {
  std::uint64_t number = 0;
  std::string description;            ///< The body of its kBlock.
  const CodeMapping* maps = nullptr;  ///< The newest when it was made.
};

/// The code that a process has run. QEMU translates on one thread at a time, and never in a fork.
class TranslatedCode {
 public:
  TranslatedBlock& add(const qemu::Block* block);
  /// Any thread may call it.
  void note_new_code() { may_have_changed_ = true; }

 private:
  const CodeMapping* mapping_at(std::uint64_t address);

  std::deque<CodeMapping> maps_;
  std::vector<const CodeMapping*> checked_;  ///< Since code was last mapped.
  std::atomic<bool> may_have_changed_ = false;
  /// By content, so that code which QEMU translates again takes no more memory.
  std::unordered_map<std::string, TranslatedBlock> blocks_;
};

template <typename Value>
std::string_view body_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace pmuprof
