// From a sample's addresses to places in modules, which later maps do not change.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/perfdata/records/callchain.hpp"
#include "report/resolve/resolver.hpp"

namespace pmuprof {

struct StackShape {
  bool fold_kernel = false;  ///< Kernel frames are dropped from any stack that has a user frame.
  bool callers = true;       ///< Without them, a stack is only its innermost frame.
  bool preloads = false;     ///< Each binary that is met is read ahead, for naming it later.
};

struct SiteKey {
  FileOffset offset{};
  ModuleId module{};
  std::uint32_t generation = 0;  ///< Which of the functions generated at that place.
};

/// A stack on its way to a StackTable, which must be given every one, in order.
struct LocatedStack {
  static constexpr std::uint32_t kNoChain = ~0U;

  SiteKey leaf;
  /// Stands for the callers, which are listed only with the first stack that has them.
  std::uint32_t chain = kNoChain;
  std::uint16_t listed_callers = 0;  ///< A record has no room for more.
  bool is_new_chain = false;
};

/// Remembers each raw chain with the maps that it was seen under, so that a repeat costs one hash
/// and one comparison however deep it is.
class StackLocator {
 public:
  StackLocator(Resolver& resolver, StackShape shape) : resolver_(&resolver), shape_(shape) {}

  /// `event` is the one that took the sample. The callers that it lists go on the end of `listed`,
  /// the outermost first.
  [[gnu::always_inline]] void locate(const Sample& sample, std::size_t event, LocatedStack& stack,
                                     std::vector<SiteKey>& listed) {
    stack.chain = LocatedStack::kNoChain;
    stack.is_new_chain = false;
    RawFrame leaf{sample.ip, kind_of_mode(sample.cpu_mode())};
    if (shape_.callers || shape_.fold_kernel || sample.ip == Address{})
      leaf = read_chain(sample, event, stack, listed);
    set_key(stack.leaf, sample.pid, leaf, sample.time);
  }

 private:
  /// All that gives a chain its meaning: two maps versions, the latest JIT generation, the user
  /// frame, the sample's mode, and whether the leaf is left out.
  using ChainHead = std::array<std::uint64_t, 5>;

  struct KnownChain {
    ChainHead head{};
    std::uint32_t first_entry = 0;
    std::uint32_t length = 0;
  };

  struct RawFrame {
    Address address{};
    AddressKind kind = AddressKind::kUser;
  };

  /// Returns the leaf.
  RawFrame read_chain(const Sample& sample, std::size_t event, LocatedStack& stack,
                      std::vector<SiteKey>& listed);
  [[nodiscard]] Address user_frame_of(const Sample& sample, std::size_t event) const;
  void list_frames(const Sample& sample, Address user_ip);
  HashIndex::Found recall(const ChainHead& head, Callchain entries);

  [[gnu::always_inline]] void set_key(SiteKey& key, Pid pid, RawFrame frame, Nanos time) {
    const Location place = resolver_->locate(pid, frame.address, frame.kind);
    key.offset = place.offset;
    key.module = place.module;
    key.generation = 0;
    if (raw(place.module) >= is_plain_.size() || is_plain_[raw(place.module)] == 0)
      complete_key(key, time);
  }
  void complete_key(SiteKey& key, Nanos time);

  Resolver* resolver_;
  StackShape shape_;
  std::vector<std::uint8_t> is_plain_;  ///< By module: it has been met, and its code is fixed.
  HashIndex chain_index_;
  std::vector<KnownChain> chains_;
  std::vector<std::uint64_t> chain_entries_;
  std::vector<RawFrame> frames_;  ///< Of the stack in hand, the innermost first.
};

}  // namespace pmuprof
