#include "report/counts/metrics.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "core/event/event.hpp"
#include "report/metrics/profile_event.hpp"
#include "report/metrics/ratio_recipes.hpp"

namespace pmuprof {
namespace {

using MetricInputs = std::vector<std::size_t>;

std::string_view core_type_of(const StatEvent& event) {
  return names_core_type(event.pmu) ? std::string_view(event.pmu) : std::string_view();
}

bool watch_the_same_code(const StatEvent& a, const StatEvent& b) {
  return a.attr.exclude_user == b.attr.exclude_user &&
         a.attr.exclude_kernel == b.attr.exclude_kernel && a.cgroup == b.cgroup &&
         core_type_of(a) == core_type_of(b);
}

class MetricFinder {
 public:
  MetricFinder(const StatResult& result, std::span<const Count> counts, Nanos elapsed)
      : result_(&result), counts_(counts), elapsed_(elapsed) {
    for (const StatEvent& event : result.events)
      bases_.push_back(split_event_name(event.name).base);
  }

  std::vector<DerivedMetric> find() && {
    for (std::size_t event = 0; event < counts_.size(); ++event) {
      if (!counts_[event].value) continue;
      add_utilisation(event);
      add_frequency(event);
      add_ratio(event);
      add_top_down_from_shares(event);
      add_top_down_from_slots(event);
    }
    return std::move(metrics_);
  }

 private:
  [[nodiscard]] double value(std::size_t event) const { return counts_[event].value.value_or(0); }
  [[nodiscard]] bool is_exact(std::size_t event) const {
    return counts_[event].status == CountStatus::kExact;
  }

  /// The event called `base` that may be combined with `event`; one of its own group if possible.
  [[nodiscard]] std::optional<std::size_t> partner(std::size_t event, std::string_view base) const {
    const std::vector<StatEvent>& events = result_->events;
    std::optional<std::size_t> found;
    for (std::size_t other = 0; other < counts_.size(); ++other) {
      if (bases_[other] != base || !counts_[other].value) continue;
      if (!watch_the_same_code(events[event], events[other])) continue;
      if (events[event].group == events[other].group) return other;
      if (!found && is_exact(event) && is_exact(other)) found = other;
    }
    return found;
  }

  /// `event`, if it is called `first`, and a partner for each of `others`; or else empty.
  [[nodiscard]] MetricInputs gather(std::size_t event, std::string_view first,
                                    std::initializer_list<std::string_view> others) const {
    if (bases_[event] != first) return {};
    MetricInputs inputs = {event};
    for (const std::string_view base : others) {
      const std::optional<std::size_t> other = partner(event, base);
      if (!other) return {};
      inputs.push_back(*other);
    }
    return inputs;
  }

  void add(DerivedMetric metric) {
    const std::optional<std::size_t> pass = result_->events[metric.events.front()].pass;
    metric.estimated = std::ranges::any_of(metric.events, [&](std::size_t event) {
      return !is_exact(event) || result_->events[event].pass != pass;
    });
    metrics_.push_back(std::move(metric));
  }

  void add_utilisation(std::size_t event) {
    if (!is_clock(result_->events[event].attr) || elapsed_ == 0) return;
    // On a whole CPU the clock runs while it idles.
    const bool with_idle = result_->whole_cpus && result_->events[event].cgroup.empty();
    add({.name = "cpus-utilized",
         .label = with_idle ? "CPUs watched" : "CPUs utilised",
         .perf_unit = "CPUs utilized",
         .value = value(event) / static_cast<double>(elapsed_),
         .events = {event}});
  }

  /// The counter's own time is the clock, which is right under multiplexing and on hybrid CPUs.
  void add_frequency(std::size_t event) {
    if (bases_[event] != "cycles" || counts_[event].enabled == 0) return;
    const perf_event_attr& attr = result_->events[event].attr;
    std::string_view label = result_->whole_cpus ? "with idle time" : "";
    if (attr.exclude_kernel != 0) label = "of user cycles alone";
    if (attr.exclude_user != 0) label = "of kernel cycles alone";
    add({.name = "ghz",
         .label = label,
         .perf_unit = "GHz",
         .value = value(event) / static_cast<double>(counts_[event].enabled),
         .unit = "GHz",
         .events = {event}});
  }

  void add_ratio(std::size_t event) {
    for (const RatioRecipe& recipe : kRatioRecipes) {
      const MetricInputs inputs = gather(event, recipe.numerator, {recipe.denominator});
      if (inputs.empty() || value(inputs[1]) <= 0) continue;
      add({.name = recipe.name,
           .label = recipe.label,
           .perf_unit = recipe.perf_unit,
           .value = recipe.factor * value(event) / value(inputs[1]),
           .unit = recipe.factor == 100 ? "%" : "",
           .events = inputs});
      return;
    }
  }

  /// `slots` are those retiring, badly speculated, and waiting on the front and on the back end.
  /// Each share goes beside the input in the same position.
  void add_top_down(const MetricInputs& inputs, const std::array<double, 4>& slots) {
    static constexpr std::array<std::array<std::string_view, 3>, 4> kWords = {{
        {"topdown-retiring", "of slots retiring", "retiring"},
        {"topdown-bad-speculation", "of slots badly speculated", "bad speculation"},
        {"topdown-frontend-bound", "of slots frontend bound", "frontend bound"},
        {"topdown-backend-bound", "of slots backend bound", "backend bound"},
    }};
    const double total = slots[0] + slots[1] + slots[2] + slots[3];
    if (total <= 0) return;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      MetricInputs events = inputs;
      std::swap(events[0], events[i]);
      const auto& [name, label, perf_unit] = kWords.at(i);
      add({name, label, perf_unit, 100 * slots.at(i) / total, "%", std::move(events)});
    }
  }

  /// Since Ice Lake and Tremont, the CPU counts the four kinds of slot itself.
  void add_top_down_from_shares(std::size_t event) {
    const MetricInputs inputs = gather(
        event, "topdown-retiring", {"topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"});
    if (inputs.empty()) return;
    add_top_down(inputs, {value(inputs[0]), value(inputs[1]), value(inputs[2]), value(inputs[3])});
  }

  /// Before that, they follow from what was issued and retired, and from the bubbles.
  void add_top_down_from_slots(std::size_t event) {
    const MetricInputs inputs = gather(event, "topdown-slots-retired",
                                       {"topdown-slots-issued", "topdown-fetch-bubbles",
                                        "topdown-total-slots", "topdown-recovery-bubbles"});
    if (inputs.empty()) return;
    const double retired = value(inputs[0]);
    const double wasted = std::max(0.0, value(inputs[1]) - retired + value(inputs[4]));
    const double starved = value(inputs[2]);
    const double stalled = std::max(0.0, value(inputs[3]) - retired - wasted - starved);
    add_top_down(inputs, {retired, wasted, starved, stalled});
  }

  const StatResult* result_;
  std::span<const Count> counts_;
  Nanos elapsed_;
  std::vector<std::string> bases_;
  std::vector<DerivedMetric> metrics_;
};

}  // namespace

std::vector<DerivedMetric> derived_metrics_of(const StatResult& result,
                                              std::span<const Count> counts, Nanos elapsed) {
  return MetricFinder(result, counts, elapsed).find();
}

std::optional<double> rate_of(const StatEvent& event, const Count& count) {
  const bool follows_cpu =
      event.attr.type < PERF_TYPE_MAX || names_core_type(event.pmu) || event.pmu == "msr";
  if (!follows_cpu || event.is_simulated || !event.unit.empty() || !count.value ||
      count.enabled == 0)
    return {};
  return *count.value * kSecond / static_cast<double>(count.enabled);
}

}  // namespace pmuprof
