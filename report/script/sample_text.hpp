#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/perfdata/read/amounts.hpp"
#include "core/perfdata/records/sample.hpp"
#include "report/resolve/resolver.hpp"
#include "report/script/script.hpp"
#include "report/script/script_output.hpp"
#include "report/script/tracepoint_text.hpp"

namespace pmuprof {

/// Lays a sample out as `perf script` does, to the space.
class SampleText : NonMovable {
 public:
  /// All must outlive this.
  SampleText(const ScriptOptions& options, Resolver& resolver, ScriptOutput& output);

  [[nodiscard]] bool shows_symbols() const;
  /// `sampled` is the event that took the sample; `amount` may be that of a member of its group.
  void append(ScriptText& out, std::size_t sampled, const Sample& sample, Amount amount);

  /// A record that is no sample, behind the same fields. `whose` has its thread, CPU and time.
  void append_record(TextBuffer& out, const DecodedRecord& item, const Sample& whose, CommId comm);

  [[nodiscard]] Warnings warnings() const;

 private:
  struct Layout {
    FieldSet fields;
    bool has_stack = false;
  };

  /// All that decides how a sample's line starts.
  struct ThreadFields {
    std::size_t event = SIZE_MAX;
    CommId comm{};
    Pid pid{};
    Tid tid{};
    Cpu cpu{};

    bool operator==(const ThreadFields&) const = default;
  };

  void append_thread(TextBuffer& out, const Sample& sample, CommId comm, Layout layout);
  void append_time(TextBuffer& out, Nanos time);
  void append_event(TextBuffer& out, std::size_t event);
  void append_trace(TextBuffer& out, const perf_event_attr& attr, const Sample& sample);
  void append_data_address(ScriptText& out, const perf_event_attr& attr, const Sample& sample,
                           FieldSet fields);
  void append_stack(ScriptText& out, const Sample& sample, FieldSet fields);
  void append_branches(ScriptText& out, const Sample& sample, FieldSet fields);
  void append_branch_end(ScriptText& out, const Sample& sample, Address address, FieldSet fields);
  Location locate(const Sample& sample, Address address, AddressKind kind);
  void append_place(ScriptText& out, Location location, PlaceForm form, Nanos time);
  ModuleId introduce(ModuleId module);

  const ScriptOptions* options_;
  const RecordingInfo* info_;
  Resolver* resolver_;
  ScriptOutput* output_;
  /// The symbolizer's ids by the table's. 0 where introduce() has to be asked.
  std::vector<ModuleId> named_modules_;
  bool met_new_module_ = false;  ///< In the sample in hand.
  std::optional<TracepointText> tracepoints_;
  ThreadFields latest_thread_;
  TextBuffer thread_text_;
  std::optional<Nanos> first_time_;
  Nanos previous_time_ = 0;
  std::vector<Layout> layouts_;           ///< By event.
  std::vector<std::string> event_names_;  ///< As they are printed.
  std::vector<std::string> comms_;        ///< Escaped, by CommId.
};

}  // namespace pmuprof
