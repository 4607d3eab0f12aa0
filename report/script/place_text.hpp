#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/interner.hpp"
#include "core/process/process_table.hpp"
#include "report/profile/filter.hpp"
#include "report/script/fields.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

/// An address of a sample, resolved.
struct ScriptPlace {
  Location location;
  Nanos time = 0;
  /// It may be the first byte after its function, so the call before it is what gets named.
  bool is_return = false;
};

/// The names that follow an address. Each distinct place is looked up and formatted once.
class PlaceText : Pinned {
 public:
  /// Both must outlive this.
  PlaceText(const ProcessTable& processes, Symbolizer& symbolizer, bool inlined)
      : processes_(&processes), symbolizer_(&symbolizer), inlined_(inlined) {}

  /// " function+0x1f (/path)", as far as `fields` ask for it.
  void append_names(std::string& out, const ScriptPlace& place, FieldSet fields);
  /// A whole line of a call chain, after one for each inlined call if symbols are shown.
  void append_frame(std::string& out, const ScriptPlace& place, FieldSet fields);
  /// "(/path)"
  void append_dso(std::string& out, const ScriptPlace& place);

  /// Whether it is in the binaries and functions that `filter` names.
  bool passes(const ScriptPlace& place, const Filter& filter);

 private:
  enum class Shape : std::uint8_t { kNames, kFrame };
  using Key = std::array<std::uint64_t, 3>;

  std::string_view text_of(const ScriptPlace& place, FieldSet fields, Shape shape);
  void write_frame(std::string& out, const ScriptPlace& place, FieldSet fields);
  void write_names(std::string& out, const ScriptPlace& place, FieldSet fields, SourceLine line);
  void write_symbol(std::string& out, const ScriptPlace& place, FieldSet fields);
  const std::string& name_of(FunctionId function);
  SourceLine line_of(const ScriptPlace& place, FieldSet fields);
  std::optional<FunctionId> function_of(const ScriptPlace& place);
  ModuleId known_module(const ScriptPlace& place);
  [[nodiscard]] const Module& module_of(const ScriptPlace& place) const {
    return processes_->module(place.location.module);
  }

  const ProcessTable* processes_;
  Symbolizer* symbolizer_;
  bool inlined_;
  std::vector<ModuleId> modules_;  ///< The symbolizer's ids, by the table's.
  Interner<Key, std::uint32_t> places_;
  std::string texts_;                             ///< Those of all the places, one after another.
  std::vector<std::uint32_t> text_starts_ = {0};  ///< With the end of the last.
  std::vector<std::optional<std::string>> function_names_;  ///< Harmless, by FunctionId.
  std::vector<std::string> dso_texts_;                      ///< By the table's ModuleId.
  /// Whether a function of the filter is inlined there.
  std::map<std::pair<ModuleId, FileOffset>, bool> inlined_verdicts_;
};

}  // namespace pmuprof
