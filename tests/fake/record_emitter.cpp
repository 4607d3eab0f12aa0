#include "tests/fake/record_emitter.hpp"

#include "core/perfdata/records/sample.hpp"
#include "tests/fake/branch_path.hpp"
#include "tests/fake/memory_access.hpp"
#include "tests/support/record_encoders.hpp"

namespace pmuprof::test {
namespace {

bool wants_task_records(const perf_event_attr& attr) {
  return attr.task != 0 || attr.comm != 0 || attr.mmap != 0 || attr.mmap2 != 0 ||
         attr.mmap_data != 0;
}

bool watches_cpu(const CounterCopy& counter) { return counter.event->scope.tid == kNoTid; }

}  // namespace

template <typename Body>
void RecordEmitter::emit(const Task& task, const CounterCopy& counter, const Body& body) {
  record_.clear();
  encode_record(counter.event->attr, body, identify(task, counter), record_);
  deliver(task, counter, false);
}

void RecordEmitter::sample(const Task& task, const CounterCopy& counter, std::uint64_t period,
                           bool in_kernel) {
  constexpr Address kHeap{0x7f00'0000'0000};
  constexpr std::uint64_t kHeapSize = 1U << 30U;
  const perf_event_attr& attr = counter.event->attr;
  const Activity& activity = task.script.activity();
  const Address user_ip =
      activity.user_stack.empty() ? Address{} : somewhere_in(activity.user_stack.front());
  Address kernel_ip{};
  if (in_kernel) {
    // The only kernel work that is no part of a script is the context switch.
    kernel_ip =
        somewhere_in(activity.in_kernel ? activity.kernel_code : kernel_functions().at("schedule"));
  }

  Sample sample{.id = counter.event->id,
                .ip = in_kernel ? kernel_ip : user_ip,
                .pid = task.pid,
                .tid = task.tid,
                .time = world_->now,
                .stream_id = counter.stream_id,
                .cpu = cpu_,
                .period = period};
  sample.misc = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  if (attr.precise_ip != 0 && counter.event->on_hardware())
    sample.misc |= PERF_RECORD_MISC_EXACT_IP;
  if (counter.event->source.name == "page-faults") {
    sample.addr = kHeap + world_->noise.below(kHeapSize);
  }
  ByteBuffer raw_data;
  if (samples_accesses(*counter.event) &&
      !sample_access(*world_, task, *counter.event, sample, raw_data)) {
    return;
  }
  if ((attr.sample_type & PERF_SAMPLE_READ) != 0) sample.read = read_copy(counter, read_words_);
  if ((attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0) {
    build_callchain(attr, activity, kernel_ip, user_ip);
    sample.callchain = callchain_;
  }
  std::vector<BranchEntry> branches;
  if ((attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0) {
    branches =
        branch_stack(task, attr.branch_sample_type, counter.event->source.pmu->branch_stack_depth);
    sample.branches = branches;
  }
  record_.clear();
  encode_sample(attr, sample, record_);
  deliver(task, counter, true);
}

void RecordEmitter::trace(const Task& task, CounterCopy& counter) {
  const std::vector<BranchEntry> branches = std::exchange(counter.traced, {});
  const std::shared_ptr<FakeRing> ring = counter.event->output.lock();
  if (branches.empty() || !ring) return;
  if (counter.event->source.trace == CountSource::Trace::kAuxArea) {
    if (ring->aux_size() == 0) return;
    const AuxRecord announced = ring->write_aux(branches);
    if (announced.flags != 0) counter.enabled = false;
    emit(task, counter, announced);
    return;
  }
  // The batch has one time, comes from zeroed registers, and fits the ring whole or not at all.
  Sample sample{.misc = PERF_RECORD_MISC_KERNEL,
                .id = counter.event->id,
                .pid = task.pid,
                .tid = task.tid,
                .time = world_->now,
                .cpu = cpu_,
                .period = 1};
  record_.clear();
  for (const BranchEntry& branch : branches) {
    sample.ip = branch.from;
    sample.addr = branch.to;
    encode_sample(counter.event->attr, sample, record_);
  }
  deliver(task, counter, true);
}

void RecordEmitter::spe_record(const Task& task, CounterCopy& counter) {
  const std::shared_ptr<FakeRing> ring = counter.event->output.lock();
  const Activity& activity = task.script.activity();
  if (!ring || ring->aux_size() == 0 || !counter.enabled || activity.in_kernel) return;
  const ByteBuffer packets =
      spe_packets(*world_, task, *counter.event, somewhere_in(activity.user_stack.front()));
  if (packets.empty()) return;
  if (!ring->add_packets(packets)) {
    counter.enabled = false;
    spe_stop(task, counter, PERF_AUX_FLAG_TRUNCATED);
  } else if (ring->has_packets_due()) {
    spe_stop(task, counter);
  }
}

void RecordEmitter::spe_start(const Task& task, CounterCopy& counter) {
  if (std::exchange(counter.told_of_start, true)) return;
  emit(task, counter, ItraceStartRecord{task.pid, task.tid});
}

void RecordEmitter::spe_stop(const Task& task, const CounterCopy& counter, std::uint64_t flags) {
  const std::shared_ptr<FakeRing> ring = counter.event->output.lock();
  if (!ring || ring->aux_size() == 0) return;
  const AuxRecord announced = ring->publish_packets(flags);
  if (announced.size != 0 || flags != 0) emit(task, counter, announced);
}

void RecordEmitter::throttle(const Task& task, const CounterCopy& counter) {
  emit(task, counter,
       ThrottleRecord{counter.throttled, world_->now, counter.event->id, counter.stream_id});
}

void RecordEmitter::fork(const Task& task, const Task& child) {
  for (const CounterCopy* counter : listeners(task)) {
    if (!wants_task_records(counter->event->attr)) continue;
    emit(task, *counter, TaskRecord{false, child.pid, task.pid, child.tid, task.tid, world_->now});
  }
}

void RecordEmitter::exit(const Task& task) {
  const TaskRecord body{true,       task.pid, task.parent, task.tid, main_thread(task.parent),
                        world_->now};
  for (const CounterCopy* counter : listeners(task)) {
    if (wants_task_records(counter->event->attr)) emit(task, *counter, body);
  }
}

void RecordEmitter::comm(const Task& task, bool is_exec) {
  for (const CounterCopy* counter : listeners(task)) {
    if (counter->event->attr.comm == 0) continue;
    emit(task, *counter, CommRecord{task.pid, task.tid, task.comm, is_exec});
  }
}

void RecordEmitter::map_image(const Task& task) {
  const Image& image = *task.image;
  for (const CounterCopy* counter : listeners(task)) {
    // `mmap2` picks the format. Without `mmap` the kernel does not look for listeners at all.
    const perf_event_attr& attr = counter->event->attr;
    if (attr.mmap_data != 0) map_data(task, *counter);
    if (attr.mmap == 0) continue;
    if (attr.mmap2 == 0) {
      record_.clear();
      RecordBuilder record(record_, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER);
      record.put(task.pid, task.tid, image.text.start, image.text.size, image.text_offset);
      record.put_text(image.path);
      encode_sample_id(attr, identify(task, *counter), record);
      record.finish();
      deliver(task, *counter, false);
      continue;
    }
    emit(task, *counter,
         MmapRecord{.pid = task.pid,
                    .tid = task.tid,
                    .start = image.text.start,
                    .length = image.text.size,
                    .offset = image.text_offset,
                    .path = image.path,
                    .build_id = attr.build_id != 0 ? image.build_id : BuildId{},
                    .inode = {image.device_major, image.device_minor, image.inode}});
  }
}

void RecordEmitter::map_data(const Task& task, const CounterCopy& counter) {
  constexpr std::uint32_t kReadAndWrite = 3;
  for (const auto& [range, path] : {std::pair{kAnonymousMap, "//anon"}, {kStackMap, "[stack]"}}) {
    emit(task, counter,
         MmapRecord{.pid = task.pid,
                    .tid = task.tid,
                    .start = range.start,
                    .length = range.size,
                    .path = path,
                    .protection = kReadAndWrite,
                    .is_data = true});
  }
}

void RecordEmitter::context_switch(const Task& task, const Task& next, bool preempted) {
  const auto tell = [&](const Task& own, const Task& other, bool is_out) {
    for (const CounterCopy* counter : listeners(own)) {
      if (counter->event->attr.context_switch == 0) continue;
      emit(own, *counter,
           SwitchRecord{is_out, is_out && preempted, watches_cpu(*counter), other.pid, other.tid});
    }
  };
  tell(task, next, true);
  tell(next, task, false);
}

// An event hears of these whenever it is enabled, whether or not it is on the PMU.
std::vector<const CounterCopy*> RecordEmitter::listeners(const Task& task) const {
  std::vector<const CounterCopy*> found;
  for (const GroupList* list : {cpu_groups_, &task.groups}) {
    for (const GroupCopy& group : *list) {
      if (group.in_error || !group.allows(cpu_) || !task.is_seen_by(group)) continue;
      for (const CounterCopy& counter : group.members) {
        if (counter.enabled) found.push_back(&counter);
      }
    }
  }
  return found;
}

SampleId RecordEmitter::identify(const Task& task, const CounterCopy& counter) const {
  return {task.pid, task.tid, world_->now, counter.event->id, counter.stream_id, cpu_};
}

void RecordEmitter::build_callchain(const perf_event_attr& attr, const Activity& activity,
                                    Address kernel_ip, Address user_ip) {
  std::size_t room = attr.sample_max_stack != 0 ? attr.sample_max_stack : kMaxStackDepth;
  callchain_.clear();
  if (kernel_ip != Address{} && attr.exclude_callchain_kernel == 0) {
    callchain_ = {PERF_CONTEXT_KERNEL, raw(kernel_ip)};
    --room;
  }
  if (activity.user_stack.empty() || attr.exclude_callchain_user != 0 || room == 0) return;
  callchain_.push_back(PERF_CONTEXT_USER);
  callchain_.push_back(raw(user_ip));
  for (std::size_t depth = 1; depth < std::min(room, activity.user_stack.size()); ++depth) {
    const CodeRange& caller = activity.user_stack[depth];
    callchain_.push_back(raw(caller.start + ((caller.size + 1) / 2)));
  }
}

Address RecordEmitter::somewhere_in(const CodeRange& code) {
  return code.start + world_->noise.below(code.size);
}

void RecordEmitter::deliver(const Task& task, const CounterCopy& counter, bool is_sample) {
  OpenEvent& event = *counter.event;
  const std::shared_ptr<FakeRing> ring = event.output.lock();
  if (!ring) return;
  ByteBuffer notice;
  if (ring->unreported_loss() != 0) {
    encode_record(event.attr, LostRecord{event.id, ring->unreported_loss()},
                  identify(task, counter), notice);
  }
  if (!ring->write(notice, record_)) {
    ++event.lost;
  } else if (is_sample && event.attr.watermark == 0) {
    ring->count_sample(event.attr.wakeup_events);
  }
  if (ring->wants_reader()) world_->stirred = true;
}

}  // namespace pmuprof::test
