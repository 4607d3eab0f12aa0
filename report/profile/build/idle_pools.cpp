#include "report/profile/build/idle_pools.hpp"

#include <map>

#include "core/base/text.hpp"
#include "report/profile/model/wait_place.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kSmallestPool = 4;

struct ThreadWaits {
  double all = 0;
  double runnable = 0;
  double running = 0;
  std::map<std::vector<FrameId>, double> blocked;  ///< By the functions of user code.
  std::vector<CellId> blocked_cells;
};

struct Pool {
  std::vector<const ThreadWaits*> threads;
  double idle = 0;
  double busy = 0;
};

std::map<Tid, ThreadWaits> waits_by_thread(const Profile& profile,
                                           const std::array<std::size_t, kThreadStates>& events) {
  std::map<Tid, ThreadWaits> threads;
  for (std::uint32_t cell = 0; cell < profile.cells.size(); ++cell) {
    const ProfileThread& thread = profile[profile.cells[cell].thread];
    const double time = profile.tallies[cell][events.at(raw(thread.state))].weight;
    ThreadWaits& waits = threads[thread.tid];
    waits.all += time;
    if (thread.state == ThreadState::kRunning) waits.running += time;
    if (thread.state == ThreadState::kRunnable) waits.runnable += time;
    if (thread.state != ThreadState::kBlocked) continue;
    waits.blocked[user_frames_of_wait(profile, profile.cells[cell].stack)] += time;
    waits.blocked_cells.push_back(CellId{cell});
  }
  return threads;
}

}  // namespace

void fold_idle_pools(Profile& profile) {
  constexpr double kNearlyAll = 0.98;
  constexpr double kTimeToStart = 300 * kMicrosecond;
  std::array<std::size_t, kThreadStates> events{};
  std::size_t found = 0;
  for (std::size_t event = 0; event < profile.info.events.size(); ++event) {
    const std::optional<ThreadState> state = wall_state_of(profile.info.events[event]);
    if (state) events.at(raw(*state)) = event;
    if (state) ++found;
  }
  if (found != kThreadStates) return;

  const std::map<Tid, ThreadWaits> threads = waits_by_thread(profile, events);
  std::map<std::vector<FrameId>, Pool> pools;
  double longest_life = 0;
  for (const auto& [tid, waits] : threads) longest_life = std::max(longest_life, waits.all);
  for (const auto& [tid, waits] : threads) {
    const auto longest =
        std::ranges::max_element(waits.blocked, {}, [](const auto& entry) { return entry.second; });
    const double idle = longest != waits.blocked.end() ? longest->second : 0;
    const double busy = waits.all - waits.runnable - idle;
    const bool is_idle = busy <= std::max((1 - kNearlyAll) * waits.all, kTimeToStart);
    // Threads that wait one after another are no pool.
    if (is_idle && 2 * idle > longest_life) {
      Pool& pool = pools[longest->first];
      pool.threads.push_back(&waits);
      pool.idle += idle;
      pool.busy += busy - kTimeToStart;
    }
  }
  std::erase_if(pools, [](const auto& entry) {
    const Pool& pool = entry.second;
    return pool.threads.size() < kSmallestPool ||
           10 * pool.busy > pool.idle / static_cast<double>(pool.threads.size());
  });
  if (pools.empty()) return;

  const std::size_t blocked = events[raw(ThreadState::kBlocked)];
  for (const auto& [frames, pool] : pools) {
    for (const ThreadWaits* const waits : std::span(pool.threads).subspan(1)) {
      for (const CellId cell : waits->blocked_cells)
        profile.events[blocked].attributed -=
            std::exchange(profile.tallies.row(raw(cell))[blocked], {}).weight;
    }
  }
  const auto largest =
      std::ranges::max_element(pools, {}, [](const auto& entry) { return entry.second.idle; });
  warn(profile.warnings, WarningCode::kIdleThreads,
       "each pool of idle threads, such as the {} in {}, counts as one; --idle counts them all",
       with_commas(largest->second.threads.size()), place_of_wait(profile, largest->first));
}

}  // namespace pmuprof
