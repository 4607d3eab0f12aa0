#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <string>
#include <vector>

#include "report/resolve/resolver.hpp"
#include "report/script/fields.hpp"
#include "report/script/script_output.hpp"

namespace pmuprof {

/// An address of a sample, resolved.
struct ScriptPlace {
  Location location;
  Nanos time = 0;
  /// It may be the first byte after its function, so the call before it is what gets named.
  bool is_return = false;

  [[nodiscard]] Location named() const {
    return {location.module, location.offset - (is_return ? 1 : 0)};
  }
};

/// The names that follow an address. Each distinct place is looked up and formatted once.
class PlaceText : NonMovable {
 public:
  PlaceText(Resolver& resolver, bool inlined, bool whole_paths)
      : resolver_(&resolver), inlined_(inlined), whole_paths_(whole_paths) {}

  /// " function+0x1f (/path)", as far as `fields` ask for it.
  void append_names(TextBuffer& out, const ScriptPlace& place, FieldSet fields);
  /// A whole line of a call chain, after one for each inlined call if symbols are shown. It is in
  /// `out` only after settle().
  [[gnu::always_inline]] void append_frame(ScriptText& out, const ScriptPlace& place,
                                           FieldSet fields) {
    const std::uint32_t manner = manner_of(place, fields, Shape::kFrame);
    const RecentFrame& recent = recent_frame(place.location.offset);
    if (recent.offset == place.location.offset && recent.module == place.location.module &&
        recent.manner == manner) {
      out.insert(recent.text);
    } else if (has_fixed_code(place.location.module)) {
      // In place, since the CPU is slow to copy whole what it has just written in parts.
      WaitingFrame& frame = waiting_.emplace_back();
      frame.key.offset = place.location.offset;
      frame.key.module = place.location.module;
      frame.key.manner = manner;
      frame.insert = out.inserts.size();
      out.insert({});
    } else {
      append_other_frame(out, place, fields);
    }
  }
  [[nodiscard]] std::size_t unsettled() const { return waiting_.size(); }
  /// In a large program each lookup is three cache misses. Taking many at once lets them overlap.
  void settle(ScriptText& out);
  /// Stray addresses and short-lived processes never end, so the texts must at times be forgotten.
  [[nodiscard]] bool is_full() const { return kept_bytes_ > std::size_t{32} << 20U; }
  /// No output may still need them.
  void forget();
  /// "function+0x1f"
  void append_symbol(TextBuffer& out, const ScriptPlace& place);
  /// "(/path)"
  void append_dso(TextBuffer& out, const ScriptPlace& place);

 private:
  enum class Shape : std::uint8_t { kNames, kFrame };

  struct Key {
    FileOffset offset{};
    ModuleId module{};
    std::uint32_t manner = 0;     ///< The fields, the shape and whether it is a return address.
    std::uint64_t generated = 0;  ///< 1 more than the function that generated code has there.
  };

  struct WaitingFrame {
    Key key;
    std::size_t insert = 0;   ///< In the output.
    std::uint32_t place = 0;  ///< Once it has been looked up.
  };

  /// Most frames are found among these, which fit the CPU's cache. No frame's manner is 0.
  struct RecentFrame {
    FileOffset offset{};
    ModuleId module{};
    std::uint32_t manner = 0;
    std::string_view text;
  };
  static constexpr std::size_t kRecentFrames = 4096;

  [[nodiscard]] bool has_fixed_code(ModuleId module) const {
    return raw(module) < has_fixed_code_.size() && has_fixed_code_[raw(module)] != 0;
  }
  static std::uint32_t manner_of(const ScriptPlace& place, FieldSet fields, Shape shape) {
    return fields.bits << 2U | unsigned{raw(shape)} << 1U | (place.is_return ? 1U : 0U);
  }
  RecentFrame& recent_frame(FileOffset offset) {
    return recent_frames_[mix_hash(0, raw(offset)) % kRecentFrames];
  }
  void append_other_frame(ScriptText& out, const ScriptPlace& place, FieldSet fields);
  std::string_view text_of(const ScriptPlace& place, FieldSet fields, Shape shape);
  void add_text(const ScriptPlace& place, FieldSet fields, Shape shape);
  void write_frame(TextBuffer& out, const ScriptPlace& place, FieldSet fields);
  void write_names(TextBuffer& out, const ScriptPlace& place, FieldSet fields, SourceLine line);
  void write_symbol(TextBuffer& out, const ScriptPlace& place, FieldSet fields);
  const std::string& name_of(FunctionId function);
  SourceLine line_of(const ScriptPlace& place, FieldSet fields);
  [[nodiscard]] const Module& module_of(const ScriptPlace& place) const {
    return resolver_->module(place.location.module);
  }

  Resolver* resolver_;
  bool inlined_;
  bool whole_paths_;
  std::vector<std::uint8_t> has_fixed_code_;  ///< By module, of those that have been met.
  std::vector<RecentFrame> recent_frames_{kRecentFrames};
  std::vector<WaitingFrame> waiting_;
  Interner<Key, std::uint32_t> places_;
  std::vector<std::string_view> texts_;  ///< By place.
  std::pmr::monotonic_buffer_resource kept_;
  std::size_t kept_bytes_ = 0;
  TextBuffer draft_;
  std::vector<std::optional<std::string>> function_names_;  ///< Escaped, by FunctionId.
  std::vector<std::string> dso_texts_;                      ///< By the table's ModuleId.
};

}  // namespace pmuprof
