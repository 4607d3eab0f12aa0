#include "report/top/top_query.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cmath>
#include <future>
#include <map>
#include <ostream>

#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"
#include "report/top/fading_profile.hpp"
#include "report/tui/browser.hpp"
#include "symbolize/recording/record_to_file.hpp"

namespace pmuprof {
namespace {

constexpr Nanos kTopPollInterval = 100 * kMillisecond;

class TopDisplay : NonMovable {
 public:
  TopDisplay(const TopQuery& query, RecordQueue& queue, Kernel& kernel,
             const std::atomic<bool>& must_close)
      : query_(&query),
        kernel_(&kernel),
        must_close_(&must_close),
        live_(queue, query.input, query.build_options(true), kernel) {}

  /// Returns whether the user quit.
  bool browse(Screen& screen) {
    Browser browser(live_.snapshot(), live_.symbolizer(), query_->view, screen.size());
    bool is_frozen = false;
    for (bool has_changed = true; !*must_close_;) {
      if (is_due() && !is_frozen) {
        browser.replace(take_snapshot());
        has_changed = true;
      }
      browser.set_status(is_frozen ? "frozen (f)" : status());
      if (has_changed) screen.draw(browser.draw(screen.size()));
      const std::optional<Key> key = screen.next_key(kTopPollInterval);
      has_changed = key.has_value();
      if (key == 'f' && !browser.is_typing()) {
        is_frozen = !is_frozen;
      } else if (key == 'z' && !browser.is_typing()) {
        live_.forget();
        browser.replace(live_.snapshot());
      } else if (key && !browser.handle(*key)) {
        return true;
      }
    }
    return false;
  }

  void print(std::ostream& out) {
    std::ignore = make_view(live_.snapshot(), query_->view);
    while (!has_shown_end_ && out) {
      const bool is_last_chance = *must_close_;
      if (is_due()) {
        const Profile profile = take_snapshot();
        View view = make_view(profile, query_->view);
        view.rows.resize(
            std::min<std::size_t>(view.rows.size(), query_->most_rows.value_or(view.rows.size())));
        out << "Update   " << status() << '\n'
            << render_text(view, query_->render) << '\n'
            << std::flush;
      }
      if (is_last_chance) return;
      if (!has_shown_end_) kernel_->wait({}, kTopPollInterval);
    }
  }

 private:
  /// History ages on a frozen screen too.
  bool is_due() {
    if (has_shown_end_) return false;
    if (std::exchange(must_age_, false)) query_->forgets ? live_.forget() : live_.fade();
    live_.catch_up();
    if (live_.has_ended()) return true;
    if (kernel_->now() < next_update_) return false;
    // The first update comes early, and is no whole step.
    must_age_ = !std::exchange(is_first_, false);
    next_update_ = kernel_->now() + query_->interval;
    return true;
  }

  Profile take_snapshot() {
    has_shown_end_ = live_.has_ended();
    return live_.snapshot();
  }

  [[nodiscard]] std::string status() const {
    std::string state = has_shown_end_ ? "ended" : "live";
    const auto interval = static_cast<double>(query_->interval);
    if (!live_.has_faded()) return state;
    if (query_->forgets) return state + ", the last " + human_duration(interval);
    return state + ", half-life " +
           human_duration(interval * std::log(0.5) / std::log(FadingProfile::kKeptPerStep));
  }

  const TopQuery* query_;
  Kernel* kernel_;
  const std::atomic<bool>* must_close_;
  FadingProfile live_;
  Nanos next_update_ = kernel_->now() + std::min(query_->interval, 500 * kMillisecond);
  bool is_first_ = true;
  bool must_age_ = false;
  bool has_shown_end_ = false;
};

/// However the display ends, the recording has to end too.
class StopRequest : NonMovable {
 public:
  explicit StopRequest(const std::atomic<bool>& is_done) : is_done_(&is_done) {}
  ~StopRequest() {
    if (!*is_done_) kill(getpid(), SIGTERM);
  }

 private:
  const std::atomic<bool>* is_done_;
};

/// The recorder ends the command itself. Ctrl-C would have reached its children too.
void end_descendants_of_command(const SystemFiles& files) {
  const Pid own{getpid()};
  std::map<Pid, Pid> parents;
  for (const Pid pid : all_processes(files)) parents[pid] = parent_of(files, pid).value_or(kNoPid);
  for (const auto& [pid, parent] : parents) {
    auto above = parents.find(parent);
    for (std::size_t steps = 0;
         above != parents.end() && above->second != own && steps < parents.size(); ++steps)
      above = parents.find(above->second);
    if (above != parents.end() && above->second == own) kill(raw(pid), SIGTERM);
  }
}

/// 0 if the display has ended without one: a recorder that was ending anyway may have taken it.
int await_signal(Kernel& kernel, SignalCatcher& signals, const std::future<bool>& display) {
  std::array entries{WaitEntry{.source = &signals}};
  for (;;) {
    const bool has_ended = display.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    if (const std::optional<StopSignal> signal = signals.take()) return signal->number;
    if (has_ended) return 0;
    kernel.wait(entries, kTopPollInterval);
  }
}

}  // namespace

TopResult run_top(TopQuery query, Kernel& kernel) {
  query.input.is_live = true;
  query.input.path = "the live recording";
  query.attribution = AttributionMode::kDelta;
  // This one outlasts the recorder's, so that no signal finds the terminal taken.
  const std::unique_ptr<SignalCatcher> signals = kernel.catch_signals();
  std::optional<Screen> screen;
  if (query.text == nullptr) screen.emplace(query.render.style.colour);
  std::optional<Writer> file;
  if (query.copy) file.emplace(*query.copy);
  RecordQueue queue(file ? &*file : nullptr);
  std::atomic<bool> must_close = false;
  std::future<bool> has_quit;
  const auto start_display = [&] {
    if (has_quit.valid()) return;
    has_quit = std::async(std::launch::async, [&] {
      const StopRequest request(must_close);
      TopDisplay display(query, queue, kernel, must_close);
      if (query.text != nullptr) {
        display.print(*query.text);
        return false;
      }
      const bool quit = display.browse(*screen);
      screen.reset();
      if (quit) end_descendants_of_command(kernel);
      return quit;
    });
  };
  TopResult result;
  const RecordListener listener{
      [&](const Warning& warning) { add_warnings(result.warnings, {warning}); },
      [&](const RecordProgress&) { start_display(); }};
  try {
    const RecordResult recorded = record_to_sink(kernel, query.record, queue, listener);
    result.exit_code = recorded.exit_code;
    start_display();
    // The last screen stays until the user has seen it.
    const bool browses = query.text == nullptr;
    const int signal = browses && recorded.stop_signal == 0
                           ? await_signal(kernel, *signals, has_quit)
                           : recorded.stop_signal;
    if (browses && signal != 0) result.exit_code = 128 + signal;
    must_close = true;
    if (has_quit.get()) result.exit_code = recorded.stop_signal == 0 ? recorded.exit_code : 0;
  } catch (...) {
    must_close = true;
    throw;
  }
  return result;
}

}  // namespace pmuprof
