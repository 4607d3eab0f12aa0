// From a sample's addresses to the id of its stack.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "report/resolve/resolver.hpp"
#include "report/resolve/stack_interner.hpp"

namespace pmuprof {

struct StackShape {
  bool fold_kernel = false;  ///< Kernel frames are dropped from any stack that has a user frame.
  bool callers = true;       ///< Without them, a stack is only its innermost frame.
  bool preloads = false;     ///< Each new site's binary is read ahead, for naming it later.
};

/// Remembers the callers in each raw chain with the maps that they were seen under, so that a
/// repeat costs one hash and one comparison however deep it is.
class StackTable {
 public:
  struct SiteKey {
    FileOffset offset{};
    ModuleId module{};
    std::uint32_t generation = 0;  ///< Which of the functions generated at that place.
  };

  /// A stack whose innermost frame is resolved but not yet looked up. Later maps do not change it.
  struct Draft {
    SiteKey leaf;
    StackId callers = kNoStack;
  };

  StackTable(Resolver& resolver, StackShape shape) : resolver_(&resolver), shape_(shape) {}

  /// `event` is the one that took the sample.
  Draft draft(const Sample& sample, std::size_t event);
  StackId intern(const Draft& draft) { return intern(draft.callers, site_of(draft.leaf)); }
  /// The same in two steps.
  SiteId site_of(const SiteKey& key);
  StackId intern(StackId callers, SiteId site) { return stacks_.intern({callers, site}); }

  /// Adds the stacks of a table with the same resolver, and returns their ids here.
  std::vector<StackId> merge(const StackTable& other);

  /// Names those that are new since the last call, and returns all.
  const std::vector<Site>& name_sites(NamingOptions options);
  [[nodiscard]] const std::vector<StackNode>& stacks() const { return stacks_.keys(); }
  void move_into(Profile& profile) &&;

 private:
  /// All that gives addresses their meaning: two maps versions and the latest JIT generation.
  using ChainHead = std::array<std::uint64_t, 3>;

  struct KnownChain {
    ChainHead head{};
    std::size_t first_frame = 0;
    std::uint32_t length = 0;
    StackId stack{};
  };

  struct RawFrame {
    Address address{};
    AddressKind kind = AddressKind::kUser;

    bool operator==(const RawFrame&) const = default;
  };

  [[nodiscard]] Address user_frame_of(const Sample& sample, std::size_t event) const;
  void list_frames(const Sample& sample, Address user_ip);
  StackId recall_stack(std::span<const RawFrame> frames, Pid pid, Nanos time);
  StackId build_stack(std::span<const RawFrame> frames, Pid pid, Nanos time);
  SiteKey key_of(Pid pid, RawFrame frame, Nanos time);

  Resolver* resolver_;
  StackShape shape_;
  HashIndex chain_index_;
  std::vector<KnownChain> chains_;
  std::vector<RawFrame> chain_frames_;
  std::vector<RawFrame> frames_;  ///< Of the stack being built, the innermost first.
  Interner<SiteKey, SiteId> sites_;
  std::vector<Site> named_sites_;
  StackInterner stacks_;
};

}  // namespace pmuprof
