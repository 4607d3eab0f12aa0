#include "report/script/sample_text.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/event/event.hpp"
#include "core/hwtrace/memory_access.hpp"
#include "report/script/record_text.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

using Shape = PlaceForm::Shape;

constexpr std::size_t kCommWidth = 16;
constexpr std::size_t kThreadIdWidth = 5;
constexpr std::size_t kSecondsWidth = 5;
constexpr std::size_t kPeriodWidth = 10;
constexpr std::size_t kWeightWidth = 16;

/// "/P/-/-/12/COND ", from the bit fields of the kernel's perf_branch_entry.
void append_branch_flags(TextBuffer& out, std::uint64_t flags) {
  constexpr std::array<std::string_view, 16> kTypes = {
      "",       "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",   "SYSCALL",
      "SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX", ""};
  constexpr std::array<std::string_view, 4> kPredictions = {"/-", "/M", "/P", "/P"};
  out += kPredictions.at(flags & 3U);
  out += (flags & 4U) != 0 ? "/X" : "/-";
  out += (flags & 8U) != 0 ? "/A/" : "/-/";
  append_decimal(out, flags >> 4U & 0xffffU);
  out += '/';
  out += kTypes.at(flags >> 20U & 0xfU);
  out += ' ';
}

/// The word itself, and then what it means under perf's labels.
void append_data_source(TextBuffer& out, std::uint64_t word) {
  constexpr std::size_t kMeaningWidth = 58;
  append_hex<kAddressWidth>(out, word);
  const std::size_t end = (out += ' ').size() + kMeaningWidth;
  const auto append_part = [&](std::string_view label, std::string_view name) {
    (out += label) += name.empty() ? "N/A" : name;
  };
  const MemoryOutcome outcome = decode_data_source(word);
  append_part("|OP ", name_of(outcome.operation));
  append_part("|LVL ", name_of(outcome.level));
  append_part("|SNP ", name_of(outcome.snoop));
  append_part("|TLB ", name_of(outcome.tlb));
  const std::uint64_t lock = word >> PERF_MEM_LOCK_SHIFT;
  const std::string_view locked = (lock & PERF_MEM_LOCK_LOCKED) != 0 ? "yes" : "no";
  append_part("|LCK ", word == 0 || (lock & PERF_MEM_LOCK_NA) != 0 ? "" : locked);
  out.pad_to(end);
}

/// Walking code without frame pointers yields endless stray addresses, which are not worth keeping.
void append_stray_frame(TextBuffer& out, FileOffset address, FieldSet fields) {
  append_hex<kAddressWidth>(out += '\t', raw(address));
  if (fields.has(ScriptField::kSym)) out += " [unknown]";
  if (fields.has(ScriptField::kDso)) out += " ([unknown])";
  out += '\n';
}

}  // namespace

SampleText::SampleText(const ScriptOptions& options, Resolver& resolver, ScriptOutput& output)
    : options_(&options), info_(&resolver.replay().info()), resolver_(&resolver), output_(&output) {
  for (const RecordedEvent& event : info_->events) {
    const bool has_stack =
        !options.hide_stacks && (event.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
    const FieldSet fields = options.fields.fields_for(event.attr, has_stack);
    layouts_.push_back({fields, has_stack && fields.has(ScriptField::kIp)});
  }
}

bool SampleText::shows_symbols() const {
  return std::ranges::any_of(layouts_,
                             [](Layout layout) { return layout.fields.has(ScriptField::kSym); });
}

void SampleText::append(ScriptText& out, std::size_t sampled, const Sample& sample, Amount amount) {
  using enum ScriptField;
  const std::size_t earlier_inserts = out.inserts.size();
  const Layout layout = layouts_[sampled];
  const FieldSet fields = layout.fields;
  const perf_event_attr& attr = info_->events[amount.event].attr;
  const CommId comm =
      fields.has(kComm) ? resolver_->replay().processes().comm(sample.pid, sample.tid) : CommId{};
  if (const ThreadFields thread{sampled, comm, sample.pid, sample.tid, sample.cpu};
      thread != latest_thread_) {
    latest_thread_ = thread;
    thread_text_.clear();
    append_thread(thread_text_, sample, comm, layout);
  }
  out += thread_text_.view();
  if (fields.has(kTime)) append_time(out, sample.time);
  if (fields.has(kPeriod)) {
    append_decimal<kPeriodWidth>(out, amount.value);
    out += ' ';
  }
  if (fields.has(kEvent)) append_event(out, amount.event);
  if (fields.has(kTrace) && amount.event == sampled) append_trace(out, attr, sample);
  if (fields.has(kAddr)) append_data_address(out, attr, sample, fields);
  if (fields.has(kDataSource)) append_data_source(out, sample.data_source);
  if (fields.has(kWeight))
    append_decimal<kWeightWidth>(out, latency_in_weight(attr, sample.weight));
  if (layout.has_stack) {
    append_stack(out, sample, fields);
  } else if (fields.has(kIp)) {
    append_hex<kAddressWidth>(out += ' ', raw(sample.ip));
    append_place(out, locate(sample, sample.ip, kind_of_mode(sample.cpu_mode())),
                 {Shape::kNames, fields}, sample.time);
  }
  if (fields.has(kBrstack) || fields.has(kBrstackSym) || fields.has(kBrstackOff))
    append_branches(out, sample, fields);
  out += '\n';
  // A pipe's programs may be running now, and be removed or rebuilt before the text is written.
  if (std::exchange(met_new_module_, false) && !resolver_->replay().can_read_ahead())
    output_->name_now(std::span(out.inserts).subspan(earlier_inserts));
}

void SampleText::append_record(TextBuffer& out, const DecodedRecord& item, const Sample& whose,
                               CommId comm) {
  const Layout layout = layouts_[item.event];
  append_thread(out, whose, comm, layout);
  if (layout.fields.has(ScriptField::kTime)) append_time(out, whose.time);
  (out += record_text(item.record)) += '\n';
}

Warnings SampleText::warnings() const {
  return tracepoints_ ? tracepoints_->warnings() : Warnings{};
}

void SampleText::append_thread(TextBuffer& out, const Sample& sample, CommId comm, Layout layout) {
  using enum ScriptField;
  const FieldSet fields = layout.fields;
  if (fields.has(kComm)) {
    const ProcessTable& processes = resolver_->replay().processes();
    while (comms_.size() <= raw(comm)) {
      comms_.push_back(escape_controls(processes.name(static_cast<CommId>(comms_.size()))));
    }
    append_right(out, comms_[raw(comm)], layout.has_stack ? 0 : kCommWidth);
    out += ' ';
  }
  if (fields.has(kPid) && fields.has(kTid)) {
    append_decimal<kThreadIdWidth>(out, raw(sample.pid));
    const std::size_t end = (out += '/').size() + kThreadIdWidth;
    append_decimal(out, raw(sample.tid));
    out.pad_to(end);
    out += ' ';
  } else if (fields.has(kPid) || fields.has(kTid)) {
    append_decimal<kThreadIdWidth>(out, fields.has(kPid) ? raw(sample.pid) : raw(sample.tid));
    out += ' ';
  }
  if (fields.has(kCpu)) {
    append_decimal<3>(out += '[', raw(sample.cpu), '0');
    out += "] ";
  }
}

void SampleText::append_time(TextBuffer& out, Nanos time) {
  if (options_->times != ScriptOptions::Times::kAbsolute && time != 0) {
    first_time_ = first_time_.value_or(time);
    const Nanos previous = std::max(*first_time_, std::exchange(previous_time_, time));
    time -= std::min(
        time, options_->times == ScriptOptions::Times::kSinceFirst ? *first_time_ : previous);
  }
  append_decimal<kSecondsWidth>(out, time / kSecond);
  out += '.';
  if (options_->nanoseconds) {
    append_decimal<9>(out, time % kSecond, '0');
  } else {
    append_decimal<6>(out, time % kSecond / kMicrosecond, '0');
  }
  out += ": ";
}

void SampleText::append_event(TextBuffer& out, std::size_t event) {
  // Not sooner, since a stream may name its events just ahead of its first sample.
  if (event_names_.empty()) {
    std::size_t width = 0;
    for (const RecordedEvent& each : info_->events) width = std::max(width, each.name.size());
    for (const RecordedEvent& each : info_->events) {
      const std::string name = escape_controls(each.name);
      event_names_.push_back(std::string(width - std::min(width, name.size()), ' ') + name + ": ");
    }
  }
  out += event_names_[event];
}

void SampleText::append_trace(TextBuffer& out, const perf_event_attr& attr, const Sample& sample) {
  if (!tracepoints_) tracepoints_.emplace(info_->tracing_data);
  out += tracepoints_->text_of(attr.config, sample.raw);
}

void SampleText::append_data_address(ScriptText& out, const perf_event_attr& attr,
                                     const Sample& sample, FieldSet fields) {
  append_hex<kAddressWidth>(out, raw(sample.addr));
  if (!counts_page_faults(attr)) return;
  fields.remove(ScriptField::kSrcline);
  append_place(out, locate(sample, sample.addr, kind_of_address(sample.addr)),
               {Shape::kNames, fields}, sample.time);
}

void SampleText::append_stack(ScriptText& out, const Sample& sample, FieldSet fields) {
  out += '\n';
  AddressKind kind = kind_of_mode(sample.cpu_mode());
  bool is_return = false;
  std::uint64_t room = options_->most_frames.value_or(sample.callchain.size());
  for (const std::uint64_t entry : sample.callchain) {
    if (is_context_marker(entry)) {
      kind = kind_after_marker(entry);
      is_return = false;
      continue;
    }
    if (room-- == 0) return;
    const bool is_entry = !is_return && sample.in_kernel() && kind == AddressKind::kUser;
    const Location place =
        locate(sample, Address{entry}, is_entry ? AddressKind::kUserEntry : kind);
    if (place.module != kUnknownModule) {
      append_place(out, place, {Shape::kFrame, fields, is_return}, sample.time);
    } else {
      append_stray_frame(out, place.offset, fields);
    }
    is_return = true;
  }
}

void SampleText::append_branch_end(ScriptText& out, const Sample& sample, Address address,
                                   FieldSet fields) {
  using enum ScriptField;
  const auto place = [&] { return locate(sample, address, kind_of_address(address)); };
  if (fields.has(kBrstack)) {
    append_hex(out += "0x", raw(address));
  } else if (fields.has(kBrstackSym)) {
    append_place(out, place(), {Shape::kSymbol, FieldSet::of({kSym, kSymoff})}, sample.time);
  } else {
    append_hex(out += "0x", raw(place().offset));
  }
  if (fields.has(kDso)) append_place(out, {place().module}, {Shape::kDso, {}}, 0);
}

void SampleText::append_branches(ScriptText& out, const Sample& sample, FieldSet fields) {
  const bool has_symbols =
      !fields.has(ScriptField::kBrstack) && fields.has(ScriptField::kBrstackSym);
  for (const BranchEntry& branch : sample.branches) {
    if (!has_symbols) out += ' ';
    append_branch_end(out, sample, branch.from, fields);
    out += '/';
    append_branch_end(out, sample, branch.to, fields);
    append_branch_flags(out, branch.flags);
  }
}

/// As in perf, the code of guests and hypervisors is unknown.
[[gnu::always_inline]] inline Location SampleText::locate(const Sample& sample, Address address,
                                                          AddressKind kind) {
  return resolver_->locate(sample.pid, address,
                           kind > AddressKind::kKernel ? AddressKind::kForeign : kind);
}

[[gnu::always_inline]] inline void SampleText::append_place(ScriptText& out, Location location,
                                                            PlaceForm form, Nanos time) {
  ModuleId module = raw(location.module) < named_modules_.size()
                        ? named_modules_[raw(location.module)]
                        : kUnknownModule;
  if (module == kUnknownModule) module = introduce(location.module);
  // In place, since the CPU is slow to copy whole what it has just written in parts.
  ScriptText::Insert& insert = out.inserts.emplace_back();
  insert.place.offset = location.offset;
  insert.place.module = module;
  insert.place.form = form;
  insert.time = time;
  insert.position = out.size();
}

/// Generated code is asked about each time, since any later module may be its runtime's jitdump.
ModuleId SampleText::introduce(ModuleId module) {
  if (resolver_->would_add_modules(module)) {
    output_->wait();
    met_new_module_ = true;
  }
  const ModuleId id = resolver_->symbolizer_id(module);
  named_modules_.resize(std::max<std::size_t>(named_modules_.size(), raw(module) + 1));
  if (resolver_->module(module).kind != ModuleKind::kAnonymous) named_modules_[raw(module)] = id;
  return id;
}

}  // namespace pmuprof
