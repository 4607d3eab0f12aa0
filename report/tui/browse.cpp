#include "report/tui/browse.hpp"

#include "core/sys/kernel.hpp"

namespace pmuprof {

int browse(Profile profile, Symbolizer& symbolizer, const ViewOptions& options, Kernel& machine,
           bool colour) {
  Browser browser(std::move(profile), symbolizer, options, {});
  const std::unique_ptr<SignalCatcher> signals = machine.catch_signals();
  Screen screen(colour);
  for (bool has_changed = true;;) {
    if (has_changed) screen.draw(browser.draw(screen.size()));
    const std::optional<Key> key = screen.next_key(100 * kMillisecond);
    if (const std::optional<StopSignal> signal = signals->take()) return signal->number;
    if (key && !browser.handle(*key)) return 0;
    has_changed = key.has_value();
  }
}

}  // namespace pmuprof
