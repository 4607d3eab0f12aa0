#include "core/probe/refusal.hpp"

#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/pmu.hpp"
#include "core/probe/emulator_probe.hpp"
#include "core/probe/open_group.hpp"
#include "core/probe/permissions.hpp"
#include "core/probe/probe.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

constexpr const char* kListWhatOpens = "`pmuprof list` shows the events that open here.";

/// Something that an attr may ask for and a machine may lack.
struct OptionalFeature {
  void (*remove)(perf_event_attr&);
  std::string_view lack;  ///< Follows the event's name.
  std::string_view cure;
};

/// They are removed one after another until the event opens, so the most exotic come first.
constexpr auto kOptionalFeatures = std::to_array<OptionalFeature>({
    {[](perf_event_attr& attr) {
       attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_BRANCH_STACK};
       attr.branch_sample_type = 0;  // Intel's driver goes by this alone.
     },
     "cannot record branch stacks here", "`pmuprof doctor` says whether this CPU keeps them."},
    {[](perf_event_attr& attr) { attr.exclude_idle = 0; }, "cannot leave out idle time",
     "Remove the :I modifier."},
    {[](perf_event_attr& attr) { attr.exclude_guest = attr.exclude_host = 0; },
     "cannot tell guests from the host", "Remove the :G or :H modifier."},
    {[](perf_event_attr& attr) {
       if ((attr.sample_type & PERF_SAMPLE_READ) != 0) attr.inherit = 0;
     },
     "cannot both read its group and follow new threads on this kernel", "That needs Linux 6.12."},
    {[](perf_event_attr& attr) { attr.precise_ip = 0; }, "cannot be sampled precisely here",
     "Remove the :p modifiers, or use :P for the best that there is."},
    {[](perf_event_attr& attr) {
       attr.sample_type &= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
       attr.read_format &= PERF_FORMAT_GROUP;
       attr.build_id = attr.use_clockid = attr.cgroup = 0;
       attr.ksymbol = attr.bpf_event = 0;
     },
     "was opened with options that this kernel does not know", "Use a newer kernel."},
    {[](perf_event_attr& attr) {
       attr.sample_period = attr.sample_type = 0;
       attr.freq = 0;
     },
     "can be counted but cannot interrupt at the rate asked for, so it cannot sample itself",
     "Have a timer read it: pass it to `pmuprof record --weight`."},
    {[](perf_event_attr& attr) { attr.exclude_user = attr.exclude_kernel = attr.exclude_hv = 0; },
     "cannot tell user code from the kernel", "Leave out :u, :k and --all-user."},
});

/// One refusal, and the questions that narrow down its cause.
class Diagnosis {
 public:
  Diagnosis(Kernel& kernel, const Event& event, const perf_event_attr& attr,
            const EventScope& scope, int error)
      : kernel_(&kernel),
        event_(&event),
        attr_(attr),
        scope_(&scope),
        error_(error),
        permissions_(Permissions::read(kernel)) {}

  [[nodiscard]] Error explain() const {
    for (const auto question :
         {&Diagnosis::shortage, &Diagnosis::ban, &Diagnosis::missing_target,
          &Diagnosis::no_counters, &Diagnosis::permission, &Diagnosis::over_a_setting,
          &Diagnosis::wrong_place, &Diagnosis::group_misfit, &Diagnosis::too_precise,
          &Diagnosis::lacking_feature, &Diagnosis::bad_breakpoint, &Diagnosis::unknown_event}) {
      if (auto answer = (this->*question)()) return std::move(*answer);
    }
    return Error(fmt::format("the kernel refused {}: {}", name(), errno_text(error_)),
                 "`pmuprof doctor` says what this machine can do; `sudo dmesg` may say more.");
  }

 private:
  using Answer = std::optional<Error>;

  [[nodiscard]] const std::string& name() const { return event_->name; }
  [[nodiscard]] bool denied() const { return error_ == EACCES || error_ == EPERM; }
  [[nodiscard]] bool whole_cpu() const { return scope_->tid == kNoTid; }
  [[nodiscard]] int error_for(const perf_event_attr& attr) const {
    return probe_error(*kernel_, attr, *scope_);
  }

  [[nodiscard]] Answer shortage() const {
    switch (error_) {
      case EMFILE: {
        const auto limit = process_limit(*kernel_, "Max open files");
        return Error(
            fmt::format("too many open files: each event takes one for each thread or CPU, "
                        "and `ulimit -n` allows {}",
                        limit ? with_commas(*limit) : "no more"),
            fmt::format("Ask for fewer events, or raise the hard limit of this shell:\n"
                        "  sudo prlimit --pid $$ --nofile={}",
                        std::max<std::uint64_t>(limit.value_or(0) * 4, 65536)));
      }
      case ENFILE:
        return Error("the whole system is out of open files", "Raise the fs.file-max sysctl.");
      case ENOSPC:
        if (attr_.type != PERF_TYPE_BREAKPOINT) return std::nullopt;
        return Error(fmt::format("no debug register is free for {}", name()),
                     "Use fewer breakpoints: most CPUs have four, which debuggers use too.");
      case EBUSY:
        return Error(fmt::format("{} needs hardware that another program has taken", name()),
                     "Stop the other profiler or tracer. This shows which processes hold events:\n"
                     "  sudo find /proc/[0-9]*/fd -lname '*perf_event*'");
      default:
        return std::nullopt;
    }
  }

  [[nodiscard]] Answer ban() const { return explain_total_refusal(*kernel_); }

  [[nodiscard]] Answer missing_target() const {
    if (error_ == ESRCH) {
      return Error(fmt::format("there is no process or thread {}", raw(scope_->tid)),
                   "It may have exited; `ps -eLf` lists those that are running.");
    }
    const int error = denied() ? 0 : error_for(dummy_attr());
    if (error == 0 || error == EACCES) return std::nullopt;
    if (!scope_->cgroup.empty()) {
      return Error(fmt::format("cannot watch the cgroup {}: {}", scope_->cgroup, errno_text(error)),
                   "It must exist, in a hierarchy that has the perf_event controller. A new "
                   "cgroup2 mount gets that once any controller is on: echo +pids | sudo tee "
                   "/sys/fs/cgroup/cgroup.subtree_control");
    }
    if (scope_->cpu == kAnyCpu) return std::nullopt;
    return Error(fmt::format("CPU {} is offline or does not exist", raw(scope_->cpu)),
                 "`lscpu` lists the CPUs that are online.");
  }

  /// Asked before permission, since no sysctl would bring the counters.
  [[nodiscard]] Answer no_counters() const {
    if (!uses_core_counter(*event_) || !PmuDirectory(*kernel_).cores().empty()) return std::nullopt;
    const Error missing = explain_missing_counters(*kernel_);
    return Error(fmt::format("cannot count {}: {}", name(), missing.what()), missing.cure());
  }

  [[nodiscard]] Error needs_level(const std::string& what, int level) const {
    return Error(fmt::format("{}, which is not allowed while kernel.perf_event_paranoid is {}",
                             what, permissions_.paranoid.value_or(0)),
                 permissions_.how_to_reach(level));
  }

  [[nodiscard]] Answer permission() const {
    if (!denied()) return std::nullopt;
    if (!whole_cpu() && error_for(dummy_attr()) == EACCES) {
      return Error(fmt::format("process {} belongs to another user, or runs with more privileges",
                               raw(scope_->tid)),
                   "Run pmuprof with sudo.");
    }
    const bool reads_tracepoint =
        attr_.type == PERF_TYPE_TRACEPOINT && (attr_.sample_type & PERF_SAMPLE_RAW) != 0;
    if (error_ == EPERM && reads_tracepoint && permissions_.forbids(kParanoidForTracepointData)) {
      return needs_level(name() + " records a tracepoint's data", kParanoidForTracepointData);
    }
    if (error_ == EACCES && whole_cpu() && permissions_.forbids(kParanoidForWholeCpus)) {
      return needs_level("this watches whole CPUs", kParanoidForWholeCpus);
    }
    if (error_ == EACCES && permissions_.forbids(kParanoidForKernel)) {
      return needs_level(name() + " watches the kernel", kParanoidForKernel);
    }
    if (!permissions_.privileged) {
      return Error(name() + " needs CAP_PERFMON or CAP_SYS_ADMIN", "Run pmuprof with sudo.");
    }
    return Error(fmt::format("the kernel denies {} even with privileges", name()),
                 "Kernel lockdown or a security module forbids it; `sudo dmesg` names which.");
  }

  [[nodiscard]] Answer over_a_setting() const {
    const auto rate = kernel_setting(*kernel_, "perf_event_max_sample_rate");
    if (attr_.freq != 0 && rate && attr_.sample_freq > static_cast<std::uint64_t>(*rate)) {
      return Error(fmt::format("{} samples a second is above kernel.perf_event_max_sample_rate, "
                               "which is {}",
                               attr_.sample_freq, *rate),
                   fmt::format("Use -F {}, or raise the limit:\n"
                               "  sudo sysctl kernel.perf_event_max_sample_rate={}",
                               *rate, attr_.sample_freq));
    }
    if (error_ != EOVERFLOW) return std::nullopt;
    return Error(fmt::format("stacks of {} frames are deeper than the kernel allows",
                             attr_.sample_max_stack),
                 fmt::format("Raise the limit:\n  sudo sysctl kernel.perf_event_max_stack={}",
                             attr_.sample_max_stack));
  }

  [[nodiscard]] Answer wrong_place() const {
    if (event_->system_wide_only && !whole_cpu()) {
      return Error(name() + " counts a whole CPU or socket, and cannot follow a thread",
                   "Add -a to count it for the whole machine.");
    }
    const std::vector<Cpu>& cpus = event_->cpus;
    if (scope_->cpu == kAnyCpu || cpus.empty() || event_->system_wide_only ||
        std::ranges::count(cpus, scope_->cpu) != 0) {
      return std::nullopt;
    }
    return Error(
        fmt::format("{} does not exist on CPU {}", name(), raw(scope_->cpu)),
        fmt::format("Choose a CPU that {} covers, such as -C {}.", event_->pmu, raw(cpus.front())));
  }

  [[nodiscard]] Answer group_misfit() const {
    if (error_ == ENODATA) {
      return Error(name() + " needs a helper event ahead of it in its group",
                   fmt::format("Use '{{mem-loads-aux,{}}}'.", name()));
    }
    if (error_for(attr_) != 0) return std::nullopt;
    return Error(name() + " opens alone but not in its group, which must fit one PMU's counters",
                 "Make the group smaller, or add :W to have it split.");
  }

  [[nodiscard]] Answer too_precise() const {
    perf_event_attr attr = attr_;
    for (unsigned level = attr_.precise_ip; level-- > 1;) {
      attr.precise_ip = level & 3U;
      if (error_for(attr) != 0) continue;
      return Error(
          fmt::format("{} asks for more precision than this CPU has", name()),
          fmt::format("Use :{}, or :P for the best that there is.", std::string(level, 'p')));
    }
    return std::nullopt;
  }

  [[nodiscard]] Answer lacking_feature() const {
    perf_event_attr attr = attr_;
    int error = error_;
    for (const OptionalFeature& feature : kOptionalFeatures) {
      feature.remove(attr);
      if (attr.sample_period == 0) attr.sample_period = plainest_period(*event_);
      error = error_for(attr);
      if (error == 0) {
        return Error(fmt::format("{} {}", name(), feature.lack), std::string(feature.cure));
      }
    }
    // The last trial let the kernel in, and could not be judged. A driver outside the cores that
    // calls an event invalid nearly always means the exclude bits.
    const bool from_other_pmu = attr_.type >= PERF_TYPE_MAX && !uses_core_counter(*event_);
    if (error != EACCES || error_ != EINVAL || !from_other_pmu) return std::nullopt;
    return needs_level(name() + " can only count user code and the kernel together",
                       kParanoidForKernel);
  }

  [[nodiscard]] Answer bad_breakpoint() const {
    if (attr_.type != PERF_TYPE_BREAKPOINT) return std::nullopt;
    if (error_ == ENOENT) return Error("this machine has no hardware breakpoints");
    if (attr_.bp_type == HW_BREAKPOINT_R && kernel_->architecture() == "x86_64") {
      return Error(name() + " watches only reads, which x86 cannot do", "Use :rw or :w.");
    }
    return Error(fmt::format("the CPU cannot watch {} at {:#x}", count_of(attr_.bp_len, "byte"),
                             attr_.bp_addr),
                 "Use a length of 1, 2, 4 or 8 that divides the address, and none with :x.");
  }

  [[nodiscard]] Answer unknown_event() const {
    if (error_ != ENOENT && error_ != EINVAL && error_ != EOPNOTSUPP && error_ != ENXIO) {
      return std::nullopt;
    }
    if (!uses_core_counter(*event_)) {
      return Error(fmt::format("this kernel does not support {}", name()), kListWhatOpens);
    }
    const bool is_virtual = is_virtual_machine(*kernel_);
    return Error(fmt::format("this CPU has no event for {}{}", name(),
                             is_virtual ? ", or the hypervisor hides it" : ""),
                 kListWhatOpens);
  }

  Kernel* kernel_;
  const Event* event_;
  perf_event_attr attr_;
  const EventScope* scope_;
  int error_;
  Permissions permissions_;
};

Error explain_seccomp(const Permissions& permissions) {
  std::string cure =
      "In a container, start it with a capability that lifts the filter:\n"
      "  docker run --cap-add PERFMON ...    (SYS_ADMIN before Docker 23)\n"
      "or without one: --security-opt seccomp=unconfined. In a systemd unit, add "
      "SystemCallFilter=perf_event_open.";
  if (permissions.forbids(kParanoidForUserCode)) {
    cure +=
        "\nWithout the capability, the host also needs:\n  sudo sysctl "
        "kernel.perf_event_paranoid=2";
  }
  return Error("a seccomp filter, such as a container's, blocks perf_event_open", cure);
}

}  // namespace

Error explain_refusal(Kernel& kernel, const Event& event, const perf_event_attr& as_opened,
                      const EventScope& scope, int error) {
  Error refusal = Diagnosis(kernel, event, as_opened, scope, error).explain();
  const bool is_lacking = error == ENOENT || error == EOPNOTSUPP ||
                          PmuDirectory(kernel).cores().empty() || explain_total_refusal(kernel);
  const std::string offer = is_lacking ? simulation_offer(kernel, event.attr) : "";
  return offer.empty() ? refusal
                       : Error(refusal.what(), std::string(trim(offer + '\n' + refusal.cure())));
}

std::optional<Error> try_open(Kernel& kernel, const Event& event, const EventScope& scope) {
  const int error = probe_error(kernel, event.attr, scope);
  if (error == 0) return std::nullopt;
  return explain_refusal(kernel, event, event.attr, scope, error);
}

std::optional<Error> explain_total_refusal(Kernel& kernel) {
  const int error = probe_error(kernel, dummy_attr(), {.tid = kThisThread});
  if (error == 0) return std::nullopt;
  const Permissions permissions = Permissions::read(kernel);
  if (permissions.seccomp && permissions.paranoid && (error == EPERM || error == ENOSYS)) {
    return explain_seccomp(permissions);
  }
  if (error == ENOSYS || !permissions.paranoid) {
    return Error("this kernel has no perf events",
                 "Use a kernel built with CONFIG_PERF_EVENTS. WSL 1, gVisor and user-mode "
                 "emulators have none.");
  }
  if (error != EACCES && error != EPERM) {
    return Error("cannot open any event: " + errno_text(error));
  }
  if (permissions.forbids(kParanoidForUserCode)) {
    return Error(fmt::format("kernel.perf_event_paranoid is {}, which forbids all profiling "
                             "without privileges",
                             *permissions.paranoid),
                 permissions.how_to_reach(kParanoidForUserCode));
  }
  if (permissions.paranoid > kParanoidForUserCode) {
    return Error(fmt::format("kernel.perf_event_paranoid is {}, at which this kernel accepts "
                             "only CAP_SYS_ADMIN",
                             *permissions.paranoid),
                 permissions.how_to_reach(kParanoidForUserCode));
  }
  return Error("a security module such as SELinux denies perf_event_open",
               "This shows the rule that did:\n  sudo dmesg | grep -i denied");
}

Error explain_missing_counters(const SystemFiles& files) {
  const std::string meanwhile =
      "\nTime, page faults and the other software events work without them.";
  if (is_virtual_machine(files)) {
    return Error("this virtual machine has no hardware counters (no PMU)",
                 "Have the hypervisor pass them on (QEMU: -cpu host,pmu=on; VMware: vpmc.enable), "
                 "or use a bare-metal or PMU-enabled cloud instance." +
                     meanwhile);
  }
  return Error("the kernel found no hardware counters (no PMU)",
               "A hypervisor may hide them, or the kernel may lack this CPU's driver:\n"
               "  sudo dmesg | grep -iE 'pmu|perf'" +
                   meanwhile);
}

Error explain_ring_refusal(const SystemFiles& files) {
  const std::int64_t allowance = kernel_setting(files, "perf_event_mlock_kb").value_or(0);
  const auto limit = process_limit(files, "Max locked memory");
  return Error(
      fmt::format("no locked memory is left for ring buffers: kernel.perf_event_mlock_kb allows {} "
                  "KiB a CPU, shared by all of this user's profilers, and `ulimit -l` adds {}",
                  allowance, limit ? fmt::format("{} KiB", *limit / 1024) : "too little"),
      fmt::format("Stop other profilers, raise `ulimit -l`, or raise the allowance:\n"
                  "  sudo sysctl kernel.perf_event_mlock_kb={}",
                  std::max<std::int64_t>(allowance * 4, 2064)));
}

}  // namespace pmuprof
