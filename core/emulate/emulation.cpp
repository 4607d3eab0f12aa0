#include "core/emulate/emulation.hpp"

#include <sys/mman.h>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

std::string message_text(Bytes body) {
  return {reinterpret_cast<const char*>(body.data()), body.size()};
}

/// The program can write to the channel, so a body may be of any length.
template <typename Value>
Value message_value(Bytes body) {
  return body.size() < sizeof(Value) ? Value{} : load<Value>(body.data());
}

Error unknown_instruction(const std::string& program) {
  return Error(program + " died of an instruction that QEMU lacks, so its work is not all there",
               "Build it for an older CPU, such as -march=x86-64-v3 in place of -march=native. "
               "`trace --source step` runs on the real one.");
}

}  // namespace

Emulation::Emulation(const Kernel& kernel, channel::Memory& memory, Target& target, RecordLog* log,
                     Observe observe)
    : kernel_(&kernel),
      memory_(&memory),
      target_(&target),
      log_(log),
      observe_(std::move(observe)) {}

bool Emulation::serve(Nanos duration) {
  constexpr long kNap = 20'000'000;
  constexpr long kNapBeforeExit = 500'000;
  std::vector<WaitEntry> none;
  for (const Nanos until = kernel_->now() + duration; kernel_->now() < until;) {
    const std::uint32_t wakeups = memory_->wakeups;
    const bool has_read = read_all_rings();
    if (log_ != nullptr && log_->is_full()) return false;
    if (has_read) continue;
    target_->wait(none, 0);
    if (!target_->running()) return false;
    memory_->reader_waits = true;
    channel::wait_for_change(memory_->wakeups, wakeups, threads_ == 0 ? kNapBeforeExit : kNap);
    memory_->reader_waits = false;
  }
  end_threads_that_are_gone();
  target_->wait(none, 0);
  return target_->running();
}

bool Emulation::read_all_rings() {
  bool has_read = false;
  const std::uint32_t used = std::min(memory_->rings_used.load(), channel::kMostThreads);
  for (std::uint32_t ring = 0; ring < used; ++ring) has_read = read_batch(ring) || has_read;
  return has_read;
}

/// True if there was a whole batch. Chasing a writer for less would slow it down.
bool Emulation::read_batch(std::uint32_t ring) {
  using namespace channel;
  if (!memory_->taken[ring]) return false;
  Ring& shared = memory_->rings[ring];
  std::uint32_t tail = shared.tail.load(std::memory_order_relaxed);
  const std::uint32_t wanted =
      std::min(shared.head.load(std::memory_order_acquire) - tail, kBatchWords);
  if (wanted == 0) return false;
  bool has_exited = false;
  for (const std::uint32_t first = tail; tail - first < wanted && !has_exited;) {
    const std::uint32_t at = tail % kRingWords;
    const std::uint64_t word = shared.words[at];
    if ((word & (kAccessBit | kMessageBit)) != kMessageBit) {
      const auto words =
          std::span(shared.words).subspan(at, std::min(kRingWords - at, wanted - (tail - first)));
      EmulatedThread* const thread = readers_[ring].thread.get();
      tail += static_cast<std::uint32_t>(thread != nullptr ? thread->run(words) : 1);
      continue;
    }
    const std::size_t size = word & 0xffffU;
    message_.resize((size + sizeof word - 1) / sizeof word);
    ++tail;
    for (std::uint64_t& part : message_) part = shared.words[tail++ % kRingWords];
    const auto type = static_cast<Message>((word >> kTypeShift) & 0xffU);
    take_message(ring, type, std::as_bytes(std::span(message_)).first(size));
    has_exited = type == Message::kExit;
  }
  shared.tail = tail;
  if (shared.writer_waits.exchange(false)) wake(shared.tail);
  if (has_exited) memory_->taken[ring] = false;
  return wanted == kBatchWords;
}

void Emulation::take_message(std::uint32_t ring, channel::Message type, Bytes body) {
  using enum channel::Message;
  if (type == kStart) return start_thread(ring, message_value<channel::Start>(body));
  Reader& reader = readers_[ring];
  if (!reader.thread) return;
  EmulatedThread& thread = *reader.thread;
  switch (type) {
    case kName:
      reader.name = message_text(body);
      if (log_ != nullptr)
        log_->name(thread.ids(), reader.name, std::exchange(reader.is_new_program, false));
      return;
    case kMap:
      return take_map(thread, body);
    case kBlock:
      return thread.code()->describe(body);
    case kFork:
      forks_[message_value<std::uint64_t>(body)] = {thread.code()->forked(), thread.stack()};
      return;
    case kExec:
    case kExecFailed:
      reader.exec = message_text(body);
      return;
    case kHandler: {
      const auto handler = message_value<channel::Handler>(body);
      return thread.code()->set_handler(handler.signal, Address{handler.address});
    }
    case kSignalReturn:
      return thread.note_signal_return();
    case kTooLarge:
      death_ =
          Error(fmt::format("{} reserves {} of addresses, for which QEMU would fill the memory",
                            reader.name, human_bytes(message_value<std::uint64_t>(body))),
                "QEMU 9 or later can run it. `trace --source step` runs on the real CPU.");
      return;
    case kExit:
      if (message_value<std::uint8_t>(body) != 0) thread.code()->has_exited = true;
      return end_thread(ring);
    case kStart:
      return;
  }
}

void Emulation::start_thread(std::uint32_t ring, const channel::Start& start) {
  const ThreadIds ids{Pid{start.pid}, Tid{start.tid}};
  Reader& reader = readers_[ring];
  if (reader.thread) {
    // An exec has ended the other threads of its process.
    const std::shared_ptr<EmulatedCode> old = reader.thread->code();
    old->has_exited = true;
    for (std::uint32_t other = 0; other < readers_.size() && old.use_count() > 2; ++other) {
      if (other != ring && readers_[other].thread && readers_[other].thread->code() == old)
        end_killed_thread(other);
    }
    --threads_;
  }
  Fork origin;
  if (auto fork = forks_.extract(start.fork)) origin = std::move(fork.mapped());
  if (start.parent_pid == start.pid) origin.code = processes_[ids.pid].lock();
  if (!origin.code)
    origin.code = std::make_shared<EmulatedCode>(architecture_named(kernel_->architecture()));
  processes_[ids.pid] = origin.code;
  reader = {.thread = std::make_unique<EmulatedThread>(ids, std::move(origin.code),
                                                       std::move(origin.stack)),
            .is_new_program = start.parent_pid == 0};
  reader.thread->show_to(observe_(*reader.thread));
  ++threads_;
  has_started_ = true;
  if (log_ != nullptr && !reader.is_new_program) {
    log_->fork(ids, {Pid{start.parent_pid},
                     Tid{start.parent_tid != 0 ? start.parent_tid : start.parent_pid}});
  }
}

void Emulation::take_map(EmulatedThread& thread, Bytes body) {
  const auto map = message_value<channel::Map>(body);
  if (map.number <= thread.code()->maps_seen) return;
  thread.code()->maps_seen = map.number;
  const TraceeMapping code{.start = Address{map.start},
                           .end = Address{map.end},
                           .offset = FileOffset{map.inode == 0 ? map.start : map.offset},
                           .path = message_text(body.subspan(sizeof map)),
                           .inode = {map.device_major, map.device_minor, map.inode},
                           .protection = PROT_READ | PROT_EXEC,
                           .flags = MAP_PRIVATE};
  if (log_ != nullptr) log_->map(thread.ids(), code);
  thread.observer().on_map(code);
}

void Emulation::end_thread(std::uint32_t ring) {
  Reader reader = std::exchange(readers_[ring], {});
  const ThreadIds ids = reader.thread->ids();
  if (!reader.exec.empty()) {
    if (escapes_++ == 0) first_escape_ = reader.exec;
    if (log_ != nullptr) log_->gap(ids);
  }
  if (log_ != nullptr) log_->exit(ids);
  reader.thread.reset();
  if (processes_[ids.pid].expired()) processes_.erase(ids.pid);
  --threads_;
}

void Emulation::end_killed_thread(std::uint32_t ring) {
  while (read_batch(ring)) {
  }
  const Reader& reader = readers_[ring];
  if (!reader.thread) return;
  const EmulatedBlock* const block = reader.thread->latest_block();
  if (block != nullptr && !reader.thread->code()->has_exited) {
    if (block->meets_unknown_instruction) death_ = unknown_instruction(reader.name);
    command_trapped_ = command_trapped_ || block->flow == Flow::kTrap;
  }
  end_thread(ring);
  memory_->taken[ring] = false;
}

void Emulation::end_threads_that_are_gone() {
  for (std::uint32_t ring = 0; ring < memory_->rings_used && ring < readers_.size(); ++ring) {
    const Reader& reader = readers_[ring];
    if (!reader.thread) continue;
    const ThreadIds ids = reader.thread->ids();
    const auto is_gone = [](Pid pid, Tid tid) {
      return tgkill(raw(pid), raw(tid), 0) != 0 && errno == ESRCH;
    };
    // An exec gives any thread the id of its process.
    if (is_gone(ids.pid, ids.tid) &&
        (reader.exec.empty() || is_gone(ids.pid, main_thread(ids.pid))))
      end_killed_thread(ring);
  }
}

void Emulation::finish() {
  if (log_ == nullptr || !log_->is_full()) {
    for (std::uint32_t batch = 0; batch <= channel::kRingWords / channel::kBatchWords; ++batch)
      read_all_rings();
    for (std::uint32_t ring = 0; ring < readers_.size(); ++ring) {
      if (!readers_[ring].thread) continue;
      const EmulatedThread& thread = *readers_[ring].thread;
      if (!thread.code()->has_exited && is_alive(*kernel_, thread.ids().tid)) {
        const bool is_child = main_thread(thread.ids().pid) != target_->threads().front();
        left_threads_running_ = left_threads_running_ || is_child;
        end_thread(ring);
      } else {
        end_killed_thread(ring);
      }
    }
    if (memory_->threads_missed > 0 && log_ != nullptr) log_->gap({});
  }
  close();
}

void Emulation::close() {
  memory_->closed = true;
  for (std::uint32_t ring = 0; ring < memory_->rings_used && ring < readers_.size(); ++ring)
    channel::wake(memory_->rings[ring].tail);
}

Warnings Emulation::gaps() const {
  Warnings warnings;
  if (escapes_ > 0) {
    warn(warnings, WarningCode::kNotEmulated, "the work of {} is left out, with any children: {}",
         count_of(escapes_, "program"), first_escape_);
  }
  if (const std::uint32_t missed = memory_->threads_missed) {
    warn(warnings, WarningCode::kNotEmulated,
         "the work of {} is left out, as only {} can be emulated at once",
         count_of(missed, "thread"), with_commas(channel::kMostThreads));
  }
  if (left_threads_running_) {
    warn(warnings, WarningCode::kNotEmulated,
         "the later work of a child that outlived the command is left out");
  }
  return warnings;
}

std::optional<Error> Emulation::failure(const TargetEnd& end) const {
  const std::string& command = target_->options().command.words.front();
  if (!has_started_ && end.stop_signal == 0) {
    return Error("QEMU did not start " + command,
                 "Any message of its own is above. It needs /proc, and QEMU 7.2 or later.");
  }
  const bool is_illegal = end.status && end.status->signal == SIGILL && !command_trapped_;
  return is_illegal && !death_ ? unknown_instruction(command) : death_;
}

}  // namespace pmuprof
