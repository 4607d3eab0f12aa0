// A trace, branch by branch.
#include <fmt/core.h>

#include "report/branches/trace_parts.hpp"

namespace pmuprof {
namespace {

class TextLister : public TraceVisitor {
 public:
  TextLister(TraceWalk& walk, TraceOutput& out) : walk_(&walk), out_(&out) {}

  void branch(const NamedBranch& branch) override {
    headings_.before_line(*walk_, branch.pid, branch.tid, *out_);
    if (branch.to == nullptr) return out_->write("  ", site_text(*branch.from), '\n');
    out_->write(kind_text(branch.type), padded_site_text(*branch.from), " → ");
    out_->write(site_text(*branch.to));
    if (branch.prediction == Prediction::kMispredicted) {
      out_->write("  ", out_->style().paint(Tone::kHot, "mispredicted"));
    }
    out_->write(source_text(*branch.from), '\n');
  }

  void mark(const TraceMark& mark, const CodeSite* to) override {
    const bool is_stack = walk_->notes().source == trace_source::kLbr;
    if (is_stack && mark.type == MarkType::kEnd) return;
    headings_.before_line(*walk_, mark.pid, mark.tid, *out_);
    write_aside(Tone::kAccent, is_stack ? "sample" : mark_text(mark, to));
  }

  void gap(const TraceGap& gap) override {
    headings_.before_line(*walk_, gap.pid, gap.tid, *out_);
    write_aside(Tone::kWarm, gap_text(gap.cause));
  }

  void path_ended(Tid /*tid*/) override { headings_.forget(); }

 private:
  static std::string mark_text(const TraceMark& mark, const CodeSite* to) {
    const std::string place = to != nullptr ? " at " + to->label : "";
    switch (mark.type) {
      case MarkType::kStart:
        return "tracing starts" + place;
      case MarkType::kSignal:
        return signal_text(mark.signal) + " is handled" + place;
      case MarkType::kSignalReturn:
        return "back from the handler" + place;
      case MarkType::kEnd:
        break;
    }
    return "tracing stops";
  }

  void write_aside(Tone tone, std::string_view text) {
    out_->write("  ", out_->style().paint(tone, fmt::format("── {}", text)), '\n');
  }

  const std::string& kind_text(BranchType type) {
    return kinds_.get(raw(type), [&] {
      const Tone tone = is_call(type) || type == BranchType::kReturn ? Tone::kPlain : Tone::kFaint;
      return out_->style().paint(tone, fmt::format("  {:<13} ", branch_type_name(type)));
    });
  }

  const std::string& site_text(const CodeSite& site) {
    return sites_.get(site.index, [&] {
      return out_->style().paint(Tone::kFaint, fmt::format("{:12x} ", raw(site.address))) +
             name_for(out_->style(), site.label);
    });
  }

  const std::string& source_text(const CodeSite& site) {
    return sources_.get(site.index, [&] {
      const std::string text = escape_controls(site.source.text());
      return text.empty()
                 ? text
                 : out_->style().paint(Tone::kFaint, "  from " + name_for(out_->style(), text));
    });
  }

  const std::string& padded_site_text(const CodeSite& site) {
    constexpr std::size_t kLabelWidth = 28;
    return padded_sites_.get(site.index, [&] {
      const std::size_t width = display_width(name_for(out_->style(), site.label));
      return site_text(site) + std::string(width < kLabelWidth ? kLabelWidth - width : 0, ' ');
    });
  }

  TraceWalk* walk_;
  TraceOutput* out_;
  ThreadHeadings headings_;
  TextByIndex kinds_;
  TextByIndex sites_;
  TextByIndex padded_sites_;
  TextByIndex sources_;
};

class JsonLister : public TraceVisitor {
 public:
  explicit JsonLister(TraceOutput& out) : out_(&out) {}

  void branch(const NamedBranch& branch) override {
    begin_entry("branch", branch.tid, branch.time);
    out_->write(", ", fields_.from(*branch.from), ", ", fields_.to(branch.to),
                kind_field(branch.type));
    if (branch.prediction != Prediction::kUnknown) {
      out_->write(R"(, "mispredicted": )",
                  branch.prediction == Prediction::kMispredicted ? "true" : "false");
    }
    out_->write('}');
  }

  void mark(const TraceMark& mark, const CodeSite* to) override {
    constexpr std::array<std::string_view, 4> kNames{"start", "end", "signal", "signal-return"};
    begin_entry(kNames.at(raw(mark.type) - std::size_t{1}), mark.tid, mark.time);
    if (to != nullptr) out_->write(", ", fields_.to(to));
    if (mark.signal != 0) out_->write(R"(, "signal": )", std::to_string(mark.signal));
    out_->write('}');
  }

  void gap(const TraceGap& gap) override {
    begin_entry("gap", gap.tid, gap.time);
    out_->write(R"(, "cause": ")", gap_cause_name(gap.cause), "\"}");
  }

 private:
  void begin_entry(std::string_view type, Tid tid, Nanos time) {
    out_->next_element();
    out_->write(R"({"type": ")", type, R"(", "tid": )", tid_json(tid));
    if (time != 0) out_->write(R"(, "time_ns": )", std::to_string(time));
  }

  TraceOutput* out_;
  SiteFields fields_;
};

}  // namespace

Warnings write_list_text(TraceWalk& walk, TraceOutput& out) {
  out.write(trace_heading(walk, out.style()));
  TextLister lister(walk, out);
  walk_to_end(walk, lister, out);
  Warnings warnings = all_trace_warnings(walk);
  out.write('\n', trace_verdict(walk, warnings, out.style()));
  return warnings;
}

Warnings write_list_json(TraceWalk& walk, TraceOutput& out) {
  begin_trace_json("list", out);
  JsonLister lister(out);
  walk_to_end(walk, lister, out);
  Warnings warnings = all_trace_warnings(walk);
  end_trace_json(trace_facts_json(walk, warnings), out);
  return warnings;
}

}  // namespace pmuprof
