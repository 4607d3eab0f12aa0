// The memory that pmuprof shares with its plugin in each emulated process.
//
// Each thread writes what it runs to a ring of its own. A ring describes every map and block before
// it uses it, so rings can be read in any order. They outlive a thread that is killed.
#pragma once

#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>

namespace pmuprof::channel {

inline constexpr std::uint32_t kRingWords = 1U << 16;
/// A writer wakes the reader, and the reader makes room, after this many words.
inline constexpr std::uint32_t kBatchWords = kRingWords / 4;
inline constexpr std::uint32_t kMostThreads = 4096;

/// Which accesses to memory are wanted. On x86 that of a call or a return gives the stack pointer.
enum class Accesses : std::uint8_t { kNone, kOfBranches, kAll };

struct Ring {
  alignas(64) std::atomic<std::uint32_t> head;
  alignas(64) std::atomic<std::uint32_t> tail;
  std::atomic<bool> writer_waits;
  alignas(64) std::array<std::uint64_t, kRingWords> words;
};

/// Only a process with pmuprof's own can open the files that pmuprof holds.
struct Credentials {
  uid_t user;
  gid_t group;
  std::uint64_t capabilities;  ///< Those that an exec may keep.

  static Credentials own() {
    Credentials own{geteuid(), getegid(), 0};
    for (unsigned long bit = 0; bit < 64; ++bit)
      own.capabilities |= prctl(PR_CAPBSET_READ, bit) == 1 ? std::uint64_t{1} << bit : 0;
    return own;
  }
  bool operator==(const Credentials&) const = default;
};

/// It starts as zeros.
struct Memory {
  std::atomic<std::uint32_t> wakeups;
  std::atomic<bool> reader_waits;
  std::atomic<bool> closed;  ///< Nothing more will be read.
  std::atomic<std::uint32_t> rings_used;
  std::atomic<std::uint32_t> threads_missed;  ///< For want of a ring.
  std::atomic<std::uint64_t> forks;
  Accesses accesses;
  pid_t reader;
  Credentials credentials;
  std::array<std::atomic<bool>, kMostThreads> taken;
  std::array<Ring, kMostThreads> rings;
};

// A word is an access if its top bit is set, and the head of a message if the next one is. Any
// other is the number of a block that has begun to run.
inline constexpr std::uint64_t kAccessBit = std::uint64_t{1} << 63;
inline constexpr std::uint64_t kMessageBit = std::uint64_t{1} << 62;

// Below these fields of an access is its address.
inline constexpr unsigned kInstructionShift = 48;  ///< Its place in the block: 10 bits.
inline constexpr unsigned kSizeShift = 58;         ///< The logarithm of its size: 4 bits.
inline constexpr unsigned kStoreShift = 62;

/// A message's head has its type above the length of its body, in bytes.
inline constexpr unsigned kTypeShift = 32;

enum class Message : std::uint8_t {
  kStart,         ///< Start
  kName,          ///< The thread's name.
  kMap,           ///< Map, and the path.
  kBlock,         ///< BlockHead, and the length of each instruction in a byte.
  kFork,          ///< The number that the child will quote.
  kExec,          ///< The program, and why it is not emulated if no kStart is to follow.
  kExecFailed,    ///< Nothing.
  kHandler,       ///< Handler
  kSignalReturn,  ///< Nothing.
  kTooLarge,      ///< The size of a map that QEMU could not bear. The process then kills itself.
  kExit,          ///< A bool: whether the whole process ends.
};

struct Start {
  pid_t pid = 0;
  pid_t tid = 0;
  pid_t parent_tid = 0;    ///< For a forked child.
  pid_t parent_pid = 0;    ///< Its own for a new thread, and 0 for a new program.
  std::uint64_t fork = 0;  ///< 0 unless it was forked.
};

struct Map {
  std::uint64_t number = 0;  ///< Within its process, from 1.
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
};

/// A run of instructions, of which only the last can branch.
struct BlockHead {
  std::uint64_t number = 0;  ///< Within its process.
  std::uint64_t start = 0;
  std::uint8_t last_size = 0;
  std::array<std::byte, 15> last{};  ///< From the last instruction on.
};

struct Handler {
  std::uint64_t signal = 0;
  std::uint64_t address = 0;
};

/// Returns at once unless `word` holds `seen`. std::atomic's own wait is for one process.
inline void wait_for_change(std::atomic<std::uint32_t>& word, std::uint32_t seen, long nanos) {
  const timespec timeout{0, nanos};
  syscall(SYS_futex, &word, FUTEX_WAIT, seen, &timeout);
}

inline void wake(std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT32_MAX);
}

}  // namespace pmuprof::channel
