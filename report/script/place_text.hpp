#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/interner.hpp"
#include "report/script/script_text.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

/// The names that follow an address. Each distinct place is looked up and formatted once.
class alignas(kFalseSharingRange) PlaceText : NonMovable {
 public:
  PlaceText(Symbolizer& symbolizer, bool inlined, bool whole_paths)
      : symbolizer_(&symbolizer), inlined_(inlined), whole_paths_(whole_paths) {}

  /// One for each insert. They last until the next call.
  std::span<const std::string_view> texts_of(std::span<const ScriptText::Insert> inserts);

 private:
  struct Key {
    ScriptPlace place;
    std::uint64_t generated = 0;  ///< 1 more than the function that generated code has there.
  };

  struct Waiting {
    Key key;
    std::size_t insert = 0;
    std::uint32_t number = 0;  ///< Once it has been looked up.
  };

  /// Most places are found among these, which fit the CPU's cache.
  struct Recent {
    ScriptPlace place;
    std::string_view text;
  };
  static constexpr std::size_t kRecentPlaces = 4096;

  struct KnownModule {
    const Module* module = nullptr;
    std::string text;
    bool is_generated = false;
  };

  Recent& recent_at(FileOffset offset) { return recent_[mix_hash(0, raw(offset)) % kRecentPlaces]; }
  const KnownModule& known(ModuleId id);
  /// In a large program each lookup is three cache misses. Taking many at once lets them overlap.
  void look_up_waiting(std::span<const ScriptText::Insert> inserts);
  void forget();
  void add_text(const ScriptPlace& place, Nanos time);
  void write_frame(TextBuffer& out, const ScriptPlace& place, Nanos time);
  void write_names(TextBuffer& out, const ScriptPlace& place, Nanos time, SourceLine line);
  void write_symbol(TextBuffer& out, const ScriptPlace& place, Nanos time);
  std::optional<FunctionId> function_at(const ScriptPlace& place, Nanos time);
  const std::string& name_of(FunctionId function);
  SourceLine line_of(const ScriptPlace& place);

  Symbolizer* symbolizer_;
  bool inlined_;
  bool whole_paths_;
  std::vector<KnownModule> modules_;
  std::vector<Recent> recent_{kRecentPlaces};
  std::vector<Waiting> waiting_;
  std::vector<std::string_view> answers_;
  Interner<Key, std::uint32_t> places_;
  std::vector<std::string_view> texts_;  ///< By place.
  std::pmr::monotonic_buffer_resource kept_;
  std::size_t kept_bytes_ = 0;
  TextBuffer draft_;
  std::vector<std::optional<std::string>> function_names_;  ///< Escaped, by FunctionId.
};

}  // namespace pmuprof
