// The plugin that QEMU loads into each emulated process. It reports blocks, accesses and system
// calls to pmuprof, and starts QEMU again at each exec. All simulation is done in pmuprof.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <map>

#include "core/base/c_strings.hpp"
#include "core/base/unique_fd.hpp"
#include "core/emulate/plugin/ring_writer.hpp"
#include "core/emulate/protocol/launch.hpp"

namespace pmuprof {
namespace {

using channel::Message;
using qemu::Word;

bool is_qemu_9_or_later() { return dlsym(RTLD_DEFAULT, "qemu_plugin_scoreboard_new") != nullptr; }

struct GuestProcess {
  EmulatorFiles files;
  std::string program;
  channel::Memory* memory = nullptr;
  TranslatedCode code;
  std::atomic<bool> has_threads = false;
};

struct GuestThread {
  RingWriter writer;
  std::array<Word, 3> arguments{};  ///< Of the system call that it is in.
  channel::Start child;             ///< Of the fork that it is in.
};

// QEMU gives its callbacks no context. Neither is destroyed at exit, when threads may still run.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
GuestProcess* guest_process = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local GuestThread* guest_thread = nullptr;

void begin_thread(channel::Start start, std::optional<std::uint32_t> ring = {}) {
  start.pid = getpid();
  start.tid = gettid();
  delete guest_thread;
  guest_thread = new GuestThread{RingWriter(*guest_process->memory, start, ring)};
}

void end_thread() { delete std::exchange(guest_thread, nullptr); }

void begin_process() { guest_process = new GuestProcess; }
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void on_block(unsigned /*cpu*/, void* block) {
  if (guest_thread == nullptr) [[unlikely]]
    begin_thread({.parent_pid = getpid()});
  guest_thread->writer.begin_block(*static_cast<const TranslatedBlock*>(block));
}

void on_access(unsigned /*cpu*/, std::uint32_t access, Word address, void* place) {
  if (guest_thread == nullptr) return;
  guest_thread->writer.put(channel::kAccessBit |
                           Word{qemu::qemu_plugin_mem_is_store(access)} << channel::kStoreShift |
                           Word{qemu::qemu_plugin_mem_size_shift(access)} << channel::kSizeShift |
                           reinterpret_cast<Word>(place) << channel::kInstructionShift |
                           (address & ((Word{1} << channel::kInstructionShift) - 1)));
}

void on_translation(qemu::PluginId /*id*/, qemu::Block* block) {
  using namespace qemu;
  qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, kReadsNoRegisters,
                                       &guest_process->code.add(block));
  const channel::Accesses wanted = guest_process->memory->accesses;
  if (wanted == channel::Accesses::kNone) return;
  const std::size_t count = qemu_plugin_tb_n_insns(block);
  for (std::size_t i = wanted == channel::Accesses::kAll ? 0 : count - 1; i < count; ++i) {
    qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, i), on_access,
                                     kReadsNoRegisters, kLoadsAndStores,
                                     reinterpret_cast<void*>(i));
  }
}

/// Returns the mask before. The C library's own call would leave out two signals.
Word set_signal_mask(int how, Word mask) {
  Word before = 0;
  syscall(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask);
  return before;
}

/// QEMU blocks everything from when it takes a signal until it has passed that on, even signal 32,
/// which it never blocks for the program.
bool has_signal_to_pass_on(Word mask) { return (mask & Word{1} << 31) != 0; }

/// Before version 8, QEMU keeps about 6 MB for each GB of addresses, used or not.
void refuse_if_too_large(RingWriter& writer, Word size) {
  constexpr Word kLargestMap = Word{256} << 30;
  constexpr Word kAddressSpace = Word{1} << 47;
  if (size <= kLargestMap || size > kAddressSpace || is_qemu_9_or_later()) return;
  writer.send(Message::kTooLarge, body_of(size));
  kill(getpid(), SIGKILL);
}

/// If this returns, QEMU makes the call as it is: it fails, or the program runs unemulated.
void exec_emulated(RingWriter& writer, std::string path, Word arguments, Word environment) {
  const std::optional<std::uint32_t> ring = writer.ring();
  if (!ring) return;
  if (path == "/proc/self/exe" || path == "/proc/" + std::to_string(getpid()) + "/exe")
    path = guest_process->program;
  const EmulatorFiles& files = guest_process->files;
  // A signal that QEMU took from here on would be lost. The next program's plugin unblocks them.
  const Word mask = set_signal_mask(SIG_BLOCK, ~Word{0});
  EmulatedLaunch launch =
      plan_launch(files, "ring=" + std::to_string(*ring) + ",mask=" + std::to_string(mask), path,
                  strings_of(qemu::guest_pointer<char*>(arguments)),
                  strings_of(qemu::guest_pointer<char*>(environment)));
  if (channel::Credentials::own() != guest_process->memory->credentials ||
      faccessat(AT_FDCWD, files.channel.c_str(), W_OK, AT_EACCESS) != 0)
    launch.obstacle = "runs with other rights, or without this /proc";
  writer.send(Message::kExec, path,
              launch.obstacle.empty() ? " did not start under QEMU" : " " + launch.obstacle);
  writer.wait_until_read();
  // With a signal waiting, QEMU delivers it and then begins the call again.
  if (launch.obstacle.empty() && writer.ring() && !has_signal_to_pass_on(mask)) {
    execve(files.emulator.c_str(), pointers_to(launch.words).data(),
           pointers_to(launch.environment).data());
  }
  set_signal_mask(SIG_SETMASK, mask);
}

void before_clone(GuestThread& thread, Word flags) {
  if ((flags & CLONE_THREAD) != 0) {
    guest_process->has_threads = true;
  } else {
    thread.child = {
        .parent_tid = gettid(), .parent_pid = getpid(), .fork = ++guest_process->memory->forks};
    thread.writer.send(Message::kFork, body_of(thread.child.fork));
  }
  thread.writer.wait_until_read();
}

void after_fork_in_child() {
  guest_process->has_threads = false;
  if (guest_thread != nullptr && guest_thread->child.fork != 0) begin_thread(guest_thread->child);
}

void on_system_call(qemu::PluginId /*id*/, unsigned /*cpu*/, std::int64_t number, Word first,
                    Word second, Word third, Word /*fourth*/, Word /*fifth*/, Word /*sixth*/,
                    Word /*seventh*/, Word /*eighth*/) {
  if (guest_thread == nullptr) return;
  RingWriter& writer = guest_thread->writer;
  guest_thread->arguments = {first, second, third};
  switch (number) {
#ifdef SYS_fork
    case SYS_fork:
    case SYS_vfork:
      return before_clone(*guest_thread, 0);
#endif
    case SYS_clone:
      return before_clone(*guest_thread, first);
    case SYS_execve:
      if (first != 0) exec_emulated(writer, qemu::guest_pointer<char>(first), second, third);
      return;
    case SYS_execveat:
      return writer.send(Message::kExec, "a program was started by execveat");
    case SYS_mmap:
      return refuse_if_too_large(writer, second);
    case SYS_rt_sigreturn:
      return writer.send(Message::kSignalReturn);
    case SYS_exit:
    case SYS_exit_group:
      writer.send_name_if_new();
      writer.send(Message::kExit, body_of(number == SYS_exit_group));
      // Its files may be deleted as soon as it is gone.
      writer.wait_until_read();
      return end_thread();
    default:
      return;
  }
}

void on_system_return(qemu::PluginId /*id*/, unsigned /*cpu*/, std::int64_t number,
                      std::int64_t result) {
  if (guest_thread == nullptr) return;
  RingWriter& writer = guest_thread->writer;
  const auto [first, second, third] = guest_thread->arguments;
  if (number == SYS_mremap ||
      ((number == SYS_mmap || number == SYS_mprotect) && (third & PROT_EXEC) != 0)) {
    guest_process->code.note_new_code();
  } else if (number == SYS_execve || number == SYS_execveat) {
    writer.send(Message::kExecFailed);
  } else if (number == SYS_prctl || number == SYS_futex) {
    // Another thread may have named this one while it waited.
    writer.send_name_if_new();
  } else if (number == SYS_rt_sigaction && result == 0 && second != 0) {
    writer.send(Message::kHandler,
                body_of(channel::Handler{first, *qemu::guest_pointer<Word>(second)}));
    if (guest_process->has_threads) writer.wait_until_read();
  }
}

bool install(qemu::PluginId id, std::span<char*> arguments) {
  std::map<std::string, std::string> options;
  for (const std::string argument : arguments)
    options[argument.substr(0, argument.find('='))] = argument.substr(argument.find('=') + 1);
  const UniqueFd file(open(options["channel"].c_str(), O_RDWR | O_CLOEXEC));
  void* const memory =
      mmap(nullptr, sizeof(channel::Memory), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) {
    std::perror("pmuprof: cannot share memory with QEMU");
    return false;
  }
  begin_process();
  std::error_code ignored;
  guest_process->files = {std::filesystem::read_symlink("/proc/self/exe", ignored),
                          options["plugin"], options["channel"]};
  guest_process->program = options["program"];
  guest_process->memory = static_cast<channel::Memory*>(memory);
  prctl(PR_SET_NAME, options["name"].c_str());
  begin_thread({}, static_cast<std::uint32_t>(std::stoul(options["ring"])));
  if (options.contains("mask")) set_signal_mask(SIG_SETMASK, std::stoull(options["mask"]));
  pthread_atfork(nullptr, nullptr, after_fork_in_child);
  qemu::qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu::qemu_plugin_register_vcpu_syscall_cb(id, on_system_call);
  qemu::qemu_plugin_register_vcpu_syscall_ret_cb(id, on_system_return);
  return true;
}

}  // namespace
}  // namespace pmuprof

// NOLINTBEGIN(readability-identifier-naming): QEMU looks for these names.
extern "C" {

/// QEMU 9 dropped version 1.
[[gnu::visibility("default")]] extern const int qemu_plugin_version =
    pmuprof::is_qemu_9_or_later() ? 2 : 1;

[[gnu::visibility("default")]] int qemu_plugin_install(pmuprof::qemu::PluginId id,
                                                       const void* /*info*/, int count,
                                                       char** arguments) {
  return pmuprof::install(id, {arguments, static_cast<std::size_t>(count)}) ? 0 : 1;
}
}
// NOLINTEND(readability-identifier-naming)
