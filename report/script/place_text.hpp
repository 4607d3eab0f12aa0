#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/resolve/resolver.hpp"
#include "report/script/fields.hpp"
#include "report/script/text_buffer.hpp"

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
  void append_frame(TextBuffer& out, const ScriptPlace& place, FieldSet fields);
  [[nodiscard]] std::size_t unsettled() const { return waiting_.size(); }
  /// In a large program each lookup is two cache misses. Taking many at once lets them overlap.
  void settle(TextBuffer& out);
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
    std::uint32_t generated = 0;  ///< The function that generated code has there at the time.

    bool operator==(const Key&) const = default;
  };

  /// Stands just ahead of its text, so that one cache miss fetches both.
  struct Heading {
    Key key;
    std::size_t length = 0;
  };

  struct WaitingFrame {
    std::size_t position = 0;  ///< In the output.
    ScriptPlace place;
    FieldSet fields;
    Key key;
  };

  Key key_of(const ScriptPlace& place, FieldSet fields, Shape shape);
  static std::uint64_t hash_of(const Key& key);
  [[nodiscard]] Heading heading_at(std::uint32_t start) const;
  [[nodiscard]] std::string_view text_at(std::uint32_t start) const;
  std::uint32_t find_text(const Key& key, const ScriptPlace& place, FieldSet fields, Shape shape);
  void limit_size();
  std::string_view text_of(const ScriptPlace& place, FieldSet fields, Shape shape);
  void add_text(Key key, const ScriptPlace& place, FieldSet fields, Shape shape);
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
  std::vector<WaitingFrame> waiting_;
  TextBuffer between_;  ///< What the output had around them.
  TextBuffer texts_;    ///< A Heading and a text for each place.
  HashIndex places_;    ///< Where their headings start.
  std::vector<std::optional<std::string>> function_names_;  ///< Escaped, by FunctionId.
  std::vector<std::string> dso_texts_;                      ///< By the table's ModuleId.
};

}  // namespace pmuprof
